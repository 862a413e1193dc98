from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def score(
    tracks: Annotated[Path, Argument(help="A CSV file with the columns track, time, x and y.")],
    model: Annotated[Path, Option(help="A model from `lotwatch train`.")],
    out: Annotated[Path, Option(help="The CSV file to write: one row for every track.")],
    size: Annotated[str | None, Option(metavar="WxH", help="The tracks' picture size, if not the model's.")] = None,
    false_alarms_a_day: Annotated[float | None, Option(help="The sensitivity, if not the model's.")] = None,
) -> None:
    """Run the camera's trajectory detectors over a track file."""
    from lotwatch_edge.model.file import load_model
    from lotwatch_tools.arguments import check_output, check_sensitivity, parse_size
    from lotwatch_tools.tracks.file import read_track_file

    picture, learned = parse_size(size) if size is not None else None, load_model(model)
    check_sensitivity(false_alarms_a_day)
    check_output(out, (tracks, model))
    if picture:
        learned.check_fits(picture, None)
    file = read_track_file(tracks)
    picture = picture or learned.size
    if learned.facts.size_known:
        file.check_inside(picture)

    from lotwatch_tools.tracks.scoring import judge_file, write_verdicts

    verdicts = judge_file(file, picture, learned, false_alarms_a_day)
    write_verdicts(out, file.ids, verdicts)
    alarms = sum(verdict.alarm_time is not None for verdict in verdicts)
    passed_over = sum(not verdict.judged for verdict in verdicts)
    print(
        f"Tracks: {len(verdicts):,}, in a {picture.width}x{picture.height} picture. Alarms: {alarms:,}. "
        + (f"Vehicles, or too short to judge: {passed_over:,}. " if passed_over else "")
        + f"Written to {out}"
    )
