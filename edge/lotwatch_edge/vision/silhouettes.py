"""Connected components of the mask, as lists of runs with their features."""

import numpy as np
from numba import int16, uint8

from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.vision.levels import BLACK, LEVEL, Plane
from lotwatch_edge.vision.shapes import SHAPE_FIELDS, add_run, empty
from lotwatch_hw.frames import Image, Size

MAX_SILHOUETTES = 128  # beyond this the smallest are dropped
MIN_AREA = 10  # px; about a third of a person 14 px tall
NONE = -1

RUN = np.dtype(
    [
        ("y", np.int32),
        ("start", np.int32),
        ("stop", np.int32),
        ("parent", np.int32),  # an earlier run of the same component, or itself for the first
        ("area", np.int32),  # of the component, in its first run
        ("silhouette", np.int32),  # NONE if too small
        ("next", np.int32),  # run of the same silhouette, in reading order
    ]
)
SILHOUETTE = np.dtype(
    [
        *SHAPE_FIELDS,
        ("first_run", np.int64),
        ("last_run", np.int64),
        ("phantom", np.int64),  # 1: its outline says that nothing is there: a ghost, or light
    ],
    align=True,
)


class Silhouettes:
    def __init__(self, size: Size) -> None:
        self._all_runs = np.zeros(size.height * (size.width // 2 + 1), RUN)
        self._all = np.zeros(MAX_SILHOUETTES, SILHOUETTE)
        self.runs = self._all_runs[:0]
        self.found = self._all[:0]
        self.area = 0  # px, with the dropped components

    def find(self, mask: Image, yuv: Image, background: Plane) -> None:
        runs, found, self.area = _find(mask, yuv, background, self._all_runs, self._all)
        self.runs, self.found = self._all_runs[:runs], self._all[:found]


@step
def _first_run(runs: Records, index: int) -> int:
    while runs[index].parent != index:
        runs[index].parent = runs[runs[index].parent].parent
        index = runs[index].parent
    return index


@step
def _connect(runs: Records, one: int, other: int) -> None:
    one, other = _first_run(runs, one), _first_run(runs, other)
    if one != other:
        runs[max(one, other)].parent = min(one, other)
        runs[min(one, other)].area += runs[max(one, other)].area


@step
def _label(mask: Image, words: Image, runs: Records) -> int:
    """Find the runs and join those that touch, diagonally too. `words` is the mask, eight pixels at a time."""
    height, width = mask.shape
    count = above = 0
    for y in range(height):
        first, x = count, 0
        while x < width:
            if words[y, x >> 3] == 0:
                x = (x | 7) + 1
            elif mask[y, x] == 0:
                x += 1
            else:
                run = runs[count]
                run.y, run.start, run.parent = y, x, count
                while x < width and mask[y, x]:
                    x += 1
                run.stop, run.area = x, x - run.start
                while above < first and runs[above].stop < run.start:
                    above += 1
                touching = above
                while touching < first and runs[touching].start <= run.stop:
                    _connect(runs, touching, count)
                    touching += 1
                count += 1
        above = first
    return count


@step
def _least_area(runs: Records) -> int:
    least = MIN_AREA
    while True:
        kept = 0
        for index in range(len(runs)):
            kept += runs[index].parent == index and runs[index].area >= least
        if kept <= MAX_SILHOUETTES:
            return least
        least += least // 4


@step
def _is_phantom(silhouette: Record, runs: Records, luma: Image, background: Plane) -> bool:
    """A thing has its outline in the frame. A ghost has it in the background, and light has none."""
    width = luma.shape[1]
    in_frame = in_background = at_outline = inside = 0
    index = silhouette.first_run
    while index != NONE:
        run = runs[index]
        seen, known = luma[run.y], background[run.y]
        middle = (run.start + run.stop) // 2
        for inner, outer in ((min(run.start + 1, middle), run.start - 2), (max(run.stop - 2, middle), run.stop + 1)):
            if 0 <= outer < width:
                frame_step = (np.int64(seen[inner]) - np.int64(seen[outer])) * LEVEL
                background_step = np.int64(known[inner]) - known[outer]
                in_frame += abs(frame_step)
                in_background += abs(background_step)
                at_outline += abs(frame_step - background_step)
                inside += abs((np.int64(seen[middle]) - BLACK) * LEVEL - known[middle])
        index = run.next
    return 3 * in_frame < 2 * in_background or 3 * at_outline < inside


@kernel(uint8[:, ::1], uint8[:, ::1], int16[:, ::1], record(RUN)[::1], record(SILHOUETTE)[::1])
def _find(mask: Image, yuv: Image, background: Plane, runs: Records, silhouettes: Records) -> tuple[int, int, int]:
    runs = runs[: _label(mask, mask.view(np.uint64), runs)]
    least = _least_area(runs)
    count = area = 0
    for index in range(len(runs)):
        run = runs[index]
        area += run.stop - run.start
        run.next = NONE
        if run.parent != index:
            run.silhouette = runs[run.parent].silhouette
        elif run.area < least:
            run.silhouette = NONE
        else:
            run.silhouette = count
            empty(silhouettes[count])
            silhouettes[count].first_run = index
            count += 1
        if run.silhouette != NONE:
            silhouette = silhouettes[run.silhouette]
            if silhouette.area:
                runs[silhouette.last_run].next = index
            silhouette.last_run = index
            add_run(silhouette, yuv, run.y, run.start, run.stop)
    for silhouette in silhouettes[:count]:
        silhouette.phantom = _is_phantom(silhouette, runs, yuv, background)
    return len(runs), count, area
