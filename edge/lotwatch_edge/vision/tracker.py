"""One step of the tracker: the paper's stages in order, with our own between them."""

from typing import Any

import numpy as np
from numba import int16, int64, uint8
from numpy.typing import NDArray

from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.sightings import MAX_TRACKS, PICTURE, SIGHTING, Sightings
from lotwatch_edge.vision.appearance import (
    CHANNELS,
    MARGIN,
    PATCH_CELLS,
    TEMPLATE_CELLS,
    learn,
    mark_rivals,
    sample,
    search,
)
from lotwatch_edge.vision.births import cut_out_person, give_birth, seat
from lotwatch_edge.vision.kinds import PERSON, VEHICLE, classify, gather_vehicles, is_bulky, is_upright
from lotwatch_edge.vision.levels import Plane
from lotwatch_edge.vision.lives import confirm, has_ended
from lotwatch_edge.vision.locating import correct, measure, predict
from lotwatch_edge.vision.matching import join_fragments, match_nearest, owners, resolve_conflicts, shelter_hidden
from lotwatch_edge.vision.objects import OBJECT, bounds, is_transient, touches_edge
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_edge.vision.scene import SCENE, stature
from lotwatch_edge.vision.shapes import ONE, PIXEL, SHAPE, add_shape, empty, extent
from lotwatch_edge.vision.silhouettes import MAX_SILHOUETTES, NONE, RUN, SILHOUETTE, Silhouettes
from lotwatch_edge.vision.splitting import SLICES, split
from lotwatch_edge.vision.stature import fit_stature
from lotwatch_hw.frames import Geometry, Image

Counts = NDArray[np.int64]
HEIGHT_SAMPLES = 512
_APPEARANCE_MS = 700  # time constant of a template
_SHOWN_LOST_MS = 300  # how long a track is still reported with no silhouette
_SHOWN_HIDDEN_MS = 3000  # and when hidden inside another's


class Tracker:
    def __init__(self, geometry: Geometry, perspective: Perspective | None) -> None:
        source, size = geometry
        self._scenes = np.zeros(1, SCENE)
        self.scene: Any = self._scenes[0]
        self.scene["width"], self.scene["height"] = size
        self.scene["picture_height"] = PICTURE * source.height // source.width
        self.objects = np.zeros(MAX_TRACKS, OBJECT)
        self.objects["home"] = NONE
        self.matrix = np.zeros((MAX_TRACKS, MAX_SILHOUETTES), np.uint8)
        self.heights = np.zeros((HEIGHT_SAMPLES, 3), np.int64)  # a ring of walkers' rows and heights
        self._sightings = np.zeros(MAX_TRACKS, SIGHTING)
        self._next_fit = 6
        self._arrays = (
            self._scenes,
            self.objects,
            self.matrix,
            np.zeros((MAX_TRACKS, CHANNELS, TEMPLATE_CELLS), np.int16),
            self.heights,
            np.zeros(MAX_TRACKS + 1, SHAPE),
            np.zeros((CHANNELS, PATCH_CELLS), np.int16),
            np.zeros((MAX_TRACKS, 4), np.int64),
            np.zeros(max(size.width + 1, SLICES), np.int64),
            self._sightings,
        )

    def update(
        self, silhouettes: Silhouettes, yuv: Image, mask: Image, elapsed_ms: int, shift: tuple[int, int]
    ) -> Sightings:
        count = _update(silhouettes.found, silhouettes.runs, yuv, mask, elapsed_ms, *self._arrays)
        samples = int(self.scene["samples"])
        if samples >= self._next_fit:
            self._next_fit = samples + min(samples // 3, 64)
            self.scene["stature_at_top"], self.scene["stature_slope"] = fit_stature(
                *self.heights[:samples, :2].T, len(mask) * PIXEL
            )
            self.scene["build"] = np.median(self.heights[:samples, 2])
        return self._sightings[:count].copy()


@step
def _match(objects: Records, silhouettes: Records, matrix: Image, seen: Records, scene: Record) -> None:
    """Fill the match matrix, and `seen` with each object's silhouettes taken together."""
    scratch = seen[-1]
    match_nearest(objects, silhouettes, matrix, scene.elapsed)
    gather_vehicles(objects, silhouettes, matrix, scene)
    resolve_conflicts(objects, silhouettes, matrix, scratch)
    shelter_hidden(objects, silhouettes, matrix)
    for row, thing in enumerate(objects):
        empty(seen[row])
        if thing.home != NONE:
            thing.shared = owners(matrix, thing.home) > 1
            add_shape(seen[row], silhouettes[thing.home])


@step
def _note_height(thing: Record, shape: Record, scene: Record, heights: Counts) -> None:
    if thing.shared or thing.resting or not is_upright(shape) or touches_edge(bounds(shape), scene.width, scene.height):
        return
    index = scene.samples % len(heights)
    heights[index, 0], heights[index, 1] = (shape.top + shape.bottom) * PIXEL // 2, extent(shape)[1] * PIXEL
    heights[index, 2] = ONE * shape.area // extent(shape)[1] ** 2
    scene.samples += 1


@step
def _report(objects: Records, scene: Record, sightings: Records) -> int:
    count = 0
    for row, thing in enumerate(objects):
        if (
            thing.steps == 0
            or is_transient(thing)
            or thing.lost > _SHOWN_LOST_MS
            or thing.unseen > _SHOWN_HIDDEN_MS
            or (thing.unseen and thing.haunted)
        ):
            continue
        width, height = scene.width * PIXEL, scene.height * PIXEL
        left, right = max(thing.x - thing.width // 2, 0), min(thing.x + thing.width // 2, width)
        top, bottom = max(thing.y - thing.height // 2, 0), min(thing.y + thing.height // 2, height)
        if right - left < PIXEL or bottom - top < PIXEL:
            continue
        out = sightings[count]
        out.track, out.slot, out.kind = thing.track, row, thing.kind
        out.clear = thing.clear and not touches_edge(bounds(thing), scene.width, scene.height)
        out.x = min(max(thing.x, left), right) * PICTURE // width
        out.y = min(max(thing.y + thing.drop, top), bottom) * scene.picture_height // height
        out.left, out.width = left * PICTURE // width, (right - left) * PICTURE // width
        out.top, out.height = top * scene.picture_height // height, (bottom - top) * scene.picture_height // height
        count += 1
    return count


@kernel(
    record(SILHOUETTE)[::1],
    record(RUN)[::1],
    uint8[:, ::1],
    uint8[:, ::1],
    int64,
    record(SCENE)[::1],
    record(OBJECT)[::1],
    uint8[:, ::1],
    int16[:, :, ::1],
    int64[:, ::1],
    record(SHAPE)[::1],
    int16[:, ::1],
    int64[:, ::1],
    int64[::1],
    record(SIGHTING)[::1],
)
def _update(
    silhouettes: Records,
    runs: Records,
    yuv: Image,
    mask: Image,
    elapsed: int,
    scenes: Records,
    slots: Records,
    whole_matrix: Image,
    templates: Plane,
    heights: Counts,
    seen: Records,
    patch: Plane,
    boxes: Counts,
    counts: Counts,
    sightings: Records,
) -> int:
    scene, scratch = scenes[0], seen[-1]
    scene.elapsed = elapsed
    colours = yuv[scene.height :].reshape(scene.height, scene.width // 2)
    used = 0
    for row, thing in enumerate(slots):
        if thing.steps:
            predict(thing, scene)
            used = row + 1
    objects, matrix = slots[:used], whole_matrix[:used]
    whole_matrix[used:, : len(silhouettes)] = 0

    _match(objects, silhouettes, matrix, seen, scene)
    for column, silhouette in enumerate(silhouettes):
        if owners(matrix, column) > 1:
            split(objects, silhouette, runs, yuv, seen, counts[:SLICES])
    join_fragments(objects, silhouettes, matrix, seen, scratch)

    for row, thing in enumerate(objects):
        if thing.home == NONE:
            continue
        height = stature(scene, thing.y)
        silhouette = silhouettes[thing.home]
        if height and thing.kind != VEHICLE and not thing.shared and not is_bulky(seen[row], scene):
            if thing.width > height * 3 // 4 or thing.height > height * 3 // 2:
                cut_out_person(silhouette, runs, yuv, boxes[:0], height, counts, seen[row])
                seat(thing, seen[row], height)
        thing.support = -1
        measure(thing, seen[row], scene)
    for _ in range(1):
        for row, thing in enumerate(objects):
            if thing.home != NONE and thing.support < 0:
                sample(thing, MARGIN, yuv, colours, mask, patch)
                mark_rivals(objects, row, templates, patch)
                search(thing, templates[row], patch)
    for row, thing in enumerate(objects):
        if thing.steps == 0:
            continue
        correct(thing, scene)
        if thing.home != NONE:
            silhouette = silhouettes[thing.home]
            thing.haunted = thing.haunted + elapsed if silhouette.phantom else 0
            if seen[row].area:
                weight = classify(thing, seen[row], silhouette, scene)
                if thing.resting == 0 and thing.unseen == 0 and weight > 0:
                    thing.strides += 1
                if thing.kind == VEHICLE:
                    thing.strides = 0
                _note_height(thing, seen[row], scene, heights)
            if thing.support > ONE // 3 and (thing.kind != PERSON or not is_bulky(silhouette, scene)):
                sample(thing, 0, yuv, colours, mask, patch)
                if not thing.clear:
                    mark_rivals(objects, row, templates, patch)
                rate = ONE * elapsed // (elapsed + _APPEARANCE_MS * (1 if thing.clear else 3))
                thing.looks += 1
                learn(templates[row], patch, max(rate, ONE // thing.looks))
        if has_ended(thing, scene):
            thing.steps, thing.home = 0, NONE
    for row, thing in enumerate(objects):
        if thing.steps and is_transient(thing):
            now = confirm(objects, row, templates, scene)
            if now != row:
                for column in range(len(silhouettes)):
                    matrix[now, column], matrix[row, column] = matrix[row, column], 0
    give_birth(slots, silhouettes, runs, whole_matrix, yuv, scene, boxes, counts, scratch)
    return _report(objects, scene, sightings)
