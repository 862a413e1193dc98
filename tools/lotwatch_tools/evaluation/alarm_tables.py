"""The figures for alarms and for track files, as tables."""

from collections.abc import Iterable, Iterator

from lotwatch_edge.model.learned import DETECTORS
from lotwatch_tools.evaluation.alarms import AlarmScores, Catch
from lotwatch_tools.evaluation.ranking import Ranking, Rate
from lotwatch_tools.evaluation.results import Results
from lotwatch_tools.text_tables import text_table

_CAUSES = {
    "tracking_failure": "tracking failure",
    "low_representation": "low representation in the training data",
    "interaction": "interaction with people or cars",
}


def alarm_tables(results: Results) -> Iterator[str]:
    """A row for each scene, then the details of all of them together."""
    rows: list[list[str]] = []
    details: list[str] = []
    for variant, pooled in results.pooled_alarms.items():
        scenes = [(run.scene, run.alarms) for run in results.evaluations if run.alarms and run.variant == variant]
        if len(scenes) > 1:
            scenes.append((f"all {len(scenes)}", pooled))
        rows += [[name, variant, *_headline(scores)] for name, scores in scenes]
        details += _details(f"{scenes[-1][0]}, {variant}", pooled)
    if rows:
        header = ["scene", "variant", "unusual", "caught", "normal walks", "false alarms", "share", "second alarms"]
        yield text_table("Alarms", [*header, "to watch"], rows, 2)
    yield from details


def _headline(scores: AlarmScores) -> list[str]:
    counts = scores.unusual.walks, scores.unusual.caught, scores.normal_walks, scores.false_alarms
    share, watched = _figure(scores.false_share, ".2%"), f"{scores.watching.covered_share:.2%}"
    return [*map(str, counts), share, str(scores.second_alarms), watched]


def _details(name: str, scores: AlarmScores) -> Iterator[str]:
    walks, drives = (
        (events - alarmed, alarmed)
        for events, alarmed in (
            (scores.normal_walks, scores.normal_walks_alarmed),
            (scores.normal_drives, scores.normal_drives_alarmed),
        )
    )
    verdicts = {
        "normal": (walks[0] + drives[0], walks[1] + drives[1]),
        "  walks": walks,
        "  drives": drives,
        "unusual": (scores.unusual.walks - scores.unusual.caught, scores.unusual.caught),
        "nobody": ("-", scores.alarms_on_nobody),
    }
    rows = [[actual, *map(str, counts)] for actual, counts in verdicts.items()]
    yield text_table(
        f"Events by verdict (the paper's Table 2): {name}", ["actual \\ verdict", "normal", "unusual"], rows
    )

    rows = [[_CAUSES[cause], str(count)] for cause, count in scores.causes.items()]
    yield text_table(f"False alarms by cause (the paper's Table 3): {name}", ["cause", "alarms"], rows)

    if scores.behaviours:
        header = ["behaviour", "walks", "caught", "missed out of sight", "while going on", "median s", "worst s"]
        catches = [*scores.behaviours.items(), ("all", scores.unusual)]
        yield text_table(f"Catch and delay to alarm: {name}", header, [[label, *_catch(own)] for label, own in catches])
    if kinds := list(scores.unusual.kinds):
        rows = [[label, *(str(own.kinds.get(kind, 0)) for kind in kinds)] for label, own in scores.behaviours.items()]
        yield text_table(f"Kinds of first alarms: {name}", ["behaviour", *kinds], rows)

    rows = [
        [
            label,
            f"{own.covered_s:.0f}",
            _fraction(own.covered_share),
            f"{own.playing_s:.0f}",
            _fraction(own.playing_share),
        ]
        for label, own in (("all", scores.watching), ("false", scores.watching_false))
    ]
    header = ["alarms", "covered s", "share", "playing s", "share"]
    yield text_table(f"Footage to watch, of {scores.footage_s:,.0f} s: {name}", header, rows)

    if scores.detectors:
        rows = [
            [detector, *map(str, (own.catches_alone, own.only_it_catches, own.false_alarms))]
            for detector, own in scores.detectors.items()
        ]
        header = ["detector", "catches alone", "only it catches", "false alarms"]
        yield text_table(f"Each detector's contribution: {name}", header, rows)


def _catch(catch: Catch) -> list[str]:
    counts = catch.walks, catch.caught, catch.missed_out_of_sight, catch.in_time
    return [*map(str, counts), _figure(catch.median_delay_s, ".1f"), _figure(catch.worst_delay_s, ".1f")]


def track_file_tables(results: Results) -> Iterator[str]:
    if labelled := [(scores.scene, scores.ranking) for scores in results.labelled_tracks]:
        yield _rankings("Labelled tracks, with each detector's AUC", ("scene", "normal", "unusual"), labelled)
    for scores in results.unlabelled_tracks:
        rows = [[split.trained_on, str(split.training_tracks), *_rate(split.unseen)] for split in scores.splits]
        rows.append(["all splits", "-", *_rate(scores.pooled)])
        header = ["trained on", "tracks", "unseen", "alarmed", "share"]
        yield text_table(f"False alarms on unseen tracks: {scores.scene}", header, rows)
        title = f"Made-up anomalies on real tracks, with each detector's AUC: {scores.scene}"
        yield _rankings(title, ("wrong routes", "real", "made up"), scores.made_up_wrong_routes.items())


def _rankings(title: str, names: tuple[str, str, str], rankings: Iterable[tuple[str, Ranking]]) -> str:
    rows = [
        [
            *(name, _figure(own.auc, ".3f"), *_rate(own.normal), *_rate(own.unusual)),
            *(_figure((own.detector_aucs or {}).get(detector), ".3f") for detector in DETECTORS),
        ]
        for name, own in rankings
    ]
    label, normal, unusual = names
    return text_table(title, [label, "AUC", normal, "alarmed", "share", unusual, "alarmed", "share", *DETECTORS], rows)


def _rate(rate: Rate) -> list[str]:
    return [str(rate.tracks), str(rate.alarmed), _figure(rate.share, ".2%")]


def _fraction(share: float) -> str:
    return f"1/{1 / share:.0f}" if 0 < share <= 0.1 else f"{share:.0%}"


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
