"""The tracker tells the background what to protect and what to absorb."""

from numba import int64, uint8

from lotwatch_edge.kernels import Record, Records, kernel, step
from lotwatch_edge.vision.background import DOUBTED, FROZEN, TRACKED
from lotwatch_edge.vision.lives import has_settled
from lotwatch_edge.vision.matching import MATCHED, owners
from lotwatch_edge.vision.objects import OBJECTS, box_of, is_standing, is_transient, is_walker
from lotwatch_edge.vision.shapes import Box, bounds
from lotwatch_edge.vision.silhouettes import NONE, RUNS, SILHOUETTES
from lotwatch_hw.frames import Image


@step
def _paint(paces: Image, within: Box, pace: int) -> None:
    """Set the pace of the foreground, and its margin, in a box."""
    for y in range(max(within[1] - 1, 0), min(within[3] + 1, len(paces))):
        line = paces[y, max(within[0] - 1, 0) : max(within[2] + 1, 0)]
        for x in range(len(line)):
            line[x] = pace if line[x] and (line[x] != DOUBTED or pace == FROZEN) else line[x]


@step
def _paint_runs(paces: Image, silhouette: Record, runs: Records, pace: int) -> None:
    index = silhouette.first_run
    while index != NONE:
        run = runs[index]
        _paint(paces, (run.start, run.y, run.stop, run.y + 1), pace)
        index = run.next


@kernel(OBJECTS, SILHOUETTES, RUNS, uint8[:, ::1], uint8[:, ::1])
def steer(objects: Records, silhouettes: Records, runs: Records, matrix: Image, paces: Image) -> None:
    """`paces` comes as the mask with a margin, so all of the foreground starts as UNEXPLAINED."""
    for column, silhouette in enumerate(silhouettes):
        tracked = settled = False
        for row, thing in enumerate(objects):
            if thing.steps and matrix[row, column] == MATCHED:
                settled |= has_settled(thing)
                tracked |= not has_settled(thing) and not is_transient(thing)
        if tracked:
            _paint(paces, bounds(silhouette), TRACKED)
        elif settled or silhouette.phantom:
            _paint_runs(paces, silhouette, runs, DOUBTED)
    for thing in objects:
        if thing.steps and has_settled(thing):
            _paint(paces, box_of(thing), DOUBTED)
    for thing in objects:
        if thing.steps and has_settled(thing):
            thing.steps, thing.home = 0, NONE
        elif thing.steps and is_walker(thing) and (thing.unseen == 0 or is_standing(thing)):
            left, top, right, bottom = box_of(thing)
            _paint(paces, (left - 1, top - 1, right + 1, bottom + 1), FROZEN)
            if is_standing(thing):  # or clothes that barely differ from the ground would fade into it
                inset = (right - left) // 4
                paces[max(top, 0) : max(bottom, 0), max(left + inset, 0) : max(right - inset, 0)] = FROZEN


@kernel(SILHOUETTES, RUNS, uint8[:, ::1], int64, int64, uint8[:, ::1])
def draw_foreground(silhouettes: Records, runs: Records, matrix: Image, across: int, down: int, mask: Image) -> None:
    """Every silhouette but the phantoms that no object holds."""
    for run in runs:
        column = run.silhouette
        if column != NONE and (not silhouettes[column].phantom or owners(matrix, column)):
            y = run.y + down
            mask[max(y, 0) : max(y + 1, 0), max(run.start + across, 0) : max(run.stop + across, 0)] = 255
