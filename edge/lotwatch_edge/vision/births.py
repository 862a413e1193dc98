"""New objects, from foreground that no object explains."""

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.vision.kinds import VEHICLE, is_bulky
from lotwatch_edge.vision.matching import MATCHED, owners
from lotwatch_edge.vision.objects import bounds, box_of, is_walker, share_inside, take_shape, touches_edge
from lotwatch_edge.vision.scene import person_area, stature
from lotwatch_edge.vision.shapes import ONE, PIXEL, add_run, add_shape, centroid, empty, extent
from lotwatch_edge.vision.silhouettes import NONE
from lotwatch_hw.frames import Image

Counts = NDArray[np.int64]
_MIN_AREA = 16  # px, for a birth while the perspective is unknown


@step
def _unexplained(run: Record, start: int, boxes: Counts) -> tuple[int, int]:
    """The run's next stretch from `start` that lies in none of the boxes."""
    while start < run.stop:
        stop, skipped = np.int64(run.stop), False
        for index in range(len(boxes)):
            if boxes[index, 1] <= run.y < boxes[index, 3]:
                if boxes[index, 0] <= start < boxes[index, 2]:
                    start, skipped = boxes[index, 2], True
                elif boxes[index, 0] > start:
                    stop = min(stop, boxes[index, 0])
        if not skipped:
            return start, stop
    return run.stop, run.stop


@step
def cut_out_person(
    silhouette: Record, runs: Records, luma: Image, boxes: Counts, height: int, columns: Counts, person: Record
) -> None:
    """The fullest person-sized window on the part of a silhouette that lies outside the boxes."""
    empty(person)
    columns[silhouette.left : silhouette.right + 1] = 0
    index = silhouette.first_run
    while index != NONE:
        start, stop = _unexplained(runs[index], np.int64(runs[index].start), boxes)
        while start < stop:
            columns[start] += 1
            columns[stop] -= 1
            start, stop = _unexplained(runs[index], stop, boxes)
        index = runs[index].next
    width = max(height * 3 // (8 * PIXEL), 3)
    mass = best_mass = best_right = 0
    for x in range(silhouette.left, silhouette.right):
        columns[x + 1] += columns[x]
        mass += columns[x] - (columns[x - width] if x - width >= silhouette.left else 0)
        if mass > best_mass:
            best_mass, best_right = mass, x + 1
    index = silhouette.first_run
    while index != NONE and (person.area == 0 or (runs[index].y - person.top) * PIXEL < height * 9 // 8):
        start, stop = _unexplained(runs[index], max(np.int64(runs[index].start), best_right - width), boxes)
        while start < min(stop, best_right):
            add_run(person, luma, runs[index].y, start, min(stop, best_right))
            start, stop = _unexplained(runs[index], stop, boxes)
        index = runs[index].next


@step
def seat(thing: Record, shape: Record, height: int) -> None:
    """Put an object's box on a shape. A person's `height` hangs from its top, since legs are hidden most often."""
    take_shape(thing, shape)
    shape_width, shape_height = extent(shape)
    thing.width, thing.height = shape_width * PIXEL, max(shape_height * PIXEL, height * 7 // 8)
    thing.x, thing.y = centroid(shape)[0], shape.top * PIXEL + thing.height // 2
    thing.found_x, thing.found_y = thing.x, thing.y
    thing.drop = thing.looks = 0


@step
def _known_boxes(objects: Records, silhouette: Record, boxes: Counts) -> int:
    count = 0
    for thing in objects:
        if thing.steps and thing.home != NONE:
            left, top, right, bottom = box_of(thing)
            side = (thing.height // 5 - thing.width // 2) // PIXEL + 1
            end = thing.height // (10 * PIXEL) + 1
            if thing.kind == VEHICLE:
                side = end = thing.height // (5 * PIXEL) + 1
            box = (left - side, top - end, right + side, bottom + end)
            if share_inside(bounds(silhouette), box) > 0 or share_inside(box, bounds(silhouette)) > 0:
                boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = box
                count += 1
    return count


@step
def _is_more_than_walkers(objects: Records, silhouette: Record, column: int) -> bool:
    area = 0
    for thing in objects:
        if thing.home == column:
            area += thing.area if is_walker(thing) else silhouette.area
    return bool(silhouette.area > 2 * area)


@step
def _is_in_vehicle(objects: Records, silhouette: Record) -> bool:
    for thing in objects:
        if thing.home != NONE and thing.kind == VEHICLE and share_inside(bounds(silhouette), box_of(thing)) > ONE // 2:
            return True
    return False


@step
def give_birth(
    objects: Records,
    silhouettes: Records,
    runs: Records,
    matrix: Image,
    luma: Image,
    scene: Record,
    boxes: Counts,
    columns: Counts,
    shape: Record,
) -> None:
    row = 0
    for column, silhouette in enumerate(silhouettes):
        while row < len(objects) and objects[row].steps:
            row += 1
        if row == len(objects):
            return
        if silhouette.phantom:
            continue
        height, owned = stature(scene, centroid(silhouette)[1]), owners(matrix, column) > 0
        bulky = is_bulky(silhouette, scene)
        if height == 0 or bulky or (not owned and touches_edge(bounds(silhouette), scene.width, scene.height)):
            if silhouette.area < max(_MIN_AREA, person_area(scene, height) // 4):
                continue
            if owned and not (bulky and height and _is_more_than_walkers(objects, silhouette, column)):
                continue
            if not owned and _is_in_vehicle(objects, silhouette):
                continue
            empty(shape)
            add_shape(shape, silhouette)
            height = 0
        else:
            known = boxes[: _known_boxes(objects, silhouette, boxes)]
            width, tall = extent(silhouette)
            if owned and 2 * width * PIXEL <= height and 4 * tall * PIXEL < 5 * height:
                continue
            cut_out_person(silhouette, runs, luma, known, height, columns, shape)
            least_area, least_height = (ONE * 3 // 8, ONE * 5 // 8) if owned else (ONE // 4, ONE * 3 // 8)
            if shape.area * ONE < person_area(scene, height) * least_area:
                continue
            if extent(shape)[1] * PIXEL * ONE < height * least_height:
                continue
        thing = objects[row]
        seat(thing, shape, height)
        thing.steps, thing.home, thing.shared, thing.clear, thing.support = 1, column, owned, 0, ONE
        thing.seen_velocity_x = thing.seen_velocity_y = thing.track = thing.velocity_x = thing.velocity_y = (
            thing.age
        ) = thing.unseen = thing.lost = 0
        thing.travelled = thing.resting = thing.haunted = thing.alone = thing.surplus = thing.strides = thing.votes = (
            thing.kind
        ) = 0
        thing.born_x = thing.seen_x = thing.rest_x = thing.x
        thing.born_y = thing.seen_y = thing.rest_y = thing.y
        matrix[row, : len(silhouettes)] = 0
        matrix[row, column] = MATCHED
