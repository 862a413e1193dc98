"""Evaluations as tables. Each section gives nothing where no scene has ground truth for it."""

from collections.abc import Iterator
from itertools import chain

from lotwatch_tools.evaluation.alarm_tables import alarm_tables, track_file_tables
from lotwatch_tools.evaluation.results import Results
from lotwatch_tools.evaluation.run import Evaluation
from lotwatch_tools.text_tables import text_table


def report(results: Results) -> str:
    footage = (section(results.evaluations) for section in (_masks, _tracks, _walks, _counts))
    return "\n\n".join(chain(*footage, alarm_tables(results), track_file_tables(results), _frames(results)))


def _frames(results: Results) -> Iterator[str]:
    rows = [
        [
            *(scene.scene, method, f"{rates.abnormal_frames:,}", f"{rates.normal_frames:,}"),
            *("-" if part is None else f"{part:.3f}" for part in (rates.tpr, rates.fpr, rates.accuracy, rates.auc)),
        ]
        for scene in results.labelled_frames
        for method, rates in scene.methods.items()
    ]
    if rows:
        header = ["scene", "method", "abnormal", "normal", "TPR", "FPR", "accuracy", "AUC"]
        yield text_table("Abnormal frames, pooled over videos", header, rows, 2)
    for scene in results.labelled_frames:
        if len(scene.views) > 1:
            yield f"{scene.scene} was scanned as {len(scene.views)} views: {'; '.join(map(' '.join, scene.views))}"
        if rates := scene.training:
            share = 1 - rates.accuracy
            yield f"{scene.scene}: scan calls {share:.2%} of the {rates.normal_frames:,} frames of train/ abnormal"


def _masks(evaluations: list[Evaluation]) -> Iterator[str]:
    rows = [
        [
            run.scene,
            run.variant,
            str(masks.frames),
            *(f"{part:.3f}" for part in (masks.precision, masks.recall, masks.f)),
        ]
        for run in evaluations
        if (masks := run.masks)
    ]
    if rows:
        yield text_table(
            "Masks, pooled over frames", ["scene", "variant", "frames", "precision", "recall", "F"], rows, 2
        )


def _tracks(evaluations: list[Evaluation]) -> Iterator[str]:
    header = ["scene", "variant", "MOTA", "IDF1", "switches", "misses", "false boxes", "true boxes"]
    rows = [
        [
            *(run.scene, run.variant, f"{tracks.mota:.3f}", f"{tracks.idf1:.3f}"),
            *map(str, (tracks.switches, tracks.misses, tracks.false_boxes, tracks.true_boxes)),
        ]
        for run in evaluations
        if (tracks := run.tracks)
    ]
    if rows:
        yield text_table("Tracks", header, rows, 2)


def _walks(evaluations: list[Evaluation]) -> Iterator[str]:
    header = ["scene", "variant", "share", "one track", "split", "shared", "missed"]
    rows = [
        [
            *(run.scene, run.variant, f"{walks.one_track_share:.1%}"),
            *map(str, (walks.one_track, walks.split, walks.shared, walks.missed)),
        ]
        for run in evaluations
        if run.tracks and (walks := run.tracks.walks).one_track_share is not None
    ]
    if rows:
        yield text_table("True walks that come out as exactly one track", header, rows, 2)


def _counts(evaluations: list[Evaluation]) -> Iterator[str]:
    """For the first variant alone: the others would add little but length."""
    for run in evaluations:
        if run.tracks and run.variant == evaluations[0].variant:
            tables = run.tracks.people_counts, run.tracks.vehicle_counts
            trues, trackeds = range(max(map(len, tables))), range(max(len(table[0]) for table in tables))
            rows = [
                [str(true), *("/".join(str(_cell(table, true, tracked)) for table in tables) for tracked in trackeds)]
                for true in trues
            ]
            title = f"Frames by true and tracked count, people/vehicles: {run.scene}, {run.variant}"
            yield text_table(title, ["true \\ tracked", *map(str, trackeds)], rows)


def _cell(table: list[list[int]], row: int, column: int) -> int:
    return table[row][column] if row < len(table) and column < len(table[row]) else 0
