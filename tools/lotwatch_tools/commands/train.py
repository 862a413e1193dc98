import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def train(
    inputs: Annotated[list[Path], Argument(help="Videos, folders of videos or frames, and track files of one view.")],
    out: Annotated[Path, Option(help="The model file. Its report gets the same name with .html added.")],
    config: Annotated[Path | None, Option(help="The camera's TOML configuration.")] = None,
    camera: Annotated[str | None, Option(help="Bind the model to the camera with this id.")] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="The picture size of the track files.")] = None,
    fps: Annotated[float | None, Option(help="Frames a second, in place of the videos' own (folders: 10).")] = None,
    false_alarms_a_day: Annotated[
        float | None, Option(help="The sensitivity. Default: 1 walk in 100, and fewer as far as the data allows.")
    ] = None,
    walks_a_day: Annotated[
        int | None, Option(min=1, max=10**7, help="How busy the view is. Default: as in the inputs, all day.")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="IDS", help="Tracks that are normal: ids with commas between, or a file of them."),
    ] = None,
    drop: Annotated[list[str] | None, Option(metavar="IDS", help="Tracks to leave out, given as for --keep.")] = None,
) -> None:
    """Learn what is normal in one view, from ordinary footage or tracks."""
    from lotwatch_edge.camera_settings import CameraSettings
    from lotwatch_edge.config import load_config
    from lotwatch_hw.errors import InputError
    from lotwatch_tools.arguments import check_output, check_sensitivity, parse_size

    settings, picture = load_config(config), parse_size(size) if size is not None else None
    check_sensitivity(false_alarms_a_day)
    try:
        CameraSettings(id=camera)
    except ValueError as error:
        raise InputError(f"--camera: {error}") from error

    from lotwatch_tools.training.choices import choose, files_among, read_list
    from lotwatch_tools.training.fitting import Wishes, fit_model
    from lotwatch_tools.training.inputs import find_sources, gather
    from lotwatch_tools.training.report import report_path, save
    from lotwatch_tools.training.summary import summary

    sources = find_sources(inputs)
    keep, drop = keep or [], drop or []
    lists = read_list("--keep", keep), read_list("--drop", drop)
    check_output(out, [*(source.path for source in sources), *([config] if config else []), *files_among(keep + drop)])
    check_output(report_path(out), inputs)
    footage = gather(sources, settings, picture, fps)
    sensitivity = false_alarms_a_day or settings.alarms.false_alarms_a_day
    trained = fit_model(footage, Wishes(camera, sensitivity, walks_a_day, choose(*lists, footage.names)))
    save(out, footage, trained)
    for warning in footage.warnings:
        print(f"lotwatch: {warning}", file=sys.stderr)
    print(*summary(trained), f"Wrote {out} and {report_path(out)}", sep="\n")
