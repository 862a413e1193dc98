"""The paper's match matrix: which silhouettes belong to which objects."""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.sightings import Kind
from lotwatch_edge.vision.objects import box_of, is_transient
from lotwatch_edge.vision.shapes import (
    BINS,
    ONE,
    PIXEL,
    add_shape,
    bounds,
    centroid,
    copy_shape,
    cost,
    empty,
    extent,
    gap,
    include_box,
    length,
    share_inside,
)
from lotwatch_edge.vision.silhouettes import NONE, is_suspect
from lotwatch_hw.frames import Image

# Entries of the matrix, whose rows are objects and whose columns are silhouettes.
OUT_OF_REACH = 0
IN_REACH = 1
MATCHED = 2
REFUSED = 3

COAST_MS = 1000  # after this a lost object is no longer matched, only recognised when it comes back
_TOP_SPEED = 3  # heights a second: how far an object of unknown velocity may have gone


@step
def _reach(thing: Record, elapsed: int) -> int:
    """The largest gap, in pixels, between an object's predicted box and a silhouette of its own."""
    surprise = thing.height * _TOP_SPEED * elapsed // 1000
    return int(1 + (surprise if thing.steps == 1 else surprise // 4) // PIXEL)


@step
def match_nearest(objects: Records, silhouettes: Records, matrix: Image, elapsed: int) -> None:
    """Give each object the silhouette nearest to its predicted position, within its gate."""
    for row, thing in enumerate(objects):
        thing.home, thing.surplus = NONE, 0
        matrix[row, : len(silhouettes)] = OUT_OF_REACH
        if thing.steps == 0 or thing.lost > COAST_MS:
            continue
        box, reach, nearest = box_of(thing), _reach(thing, elapsed), 0
        for column, silhouette in enumerate(silhouettes):
            if max(gap(box, bounds(silhouette))) > reach or (is_suspect(silhouette) and is_transient(thing)):
                continue
            matrix[row, column] = IN_REACH
            if thing.kind == Kind.VEHICLE.value and 6 * silhouette.area < thing.area:  # at most a fragment of it
                continue
            x, y = centroid(silhouette)
            # A large silhouette is near to all that it covers, wherever its centroid is.
            distance = min(length(x - thing.x, y - thing.y), thing.height) // 2
            distance += thing.height * (ONE - share_inside(box, bounds(silhouette))) // ONE
            distance += thing.height * is_suspect(silhouette)
            if thing.home == NONE or distance < nearest:
                thing.home, nearest = column, distance
        if thing.home != NONE:
            matrix[row, thing.home] = MATCHED


@step
def _unite(objects: Records, column: int, without: int, union: Record) -> None:
    """The features expected of a silhouette made of the objects matched to it, where they are predicted."""
    empty(union)
    for row, thing in enumerate(objects):
        if thing.home != column or row == without:
            continue
        box, showing = box_of(thing), ONE
        for earlier in range(row):
            if objects[earlier].home == column and earlier != without:
                showing = min(showing, ONE - share_inside(box, box_of(objects[earlier])))
        include_box(union, *box)
        union.area += thing.area * showing // ONE
        for index in range(BINS):
            union.histogram[index] += thing.histogram[index] * showing // ONE


@step
def _loser(objects: Records, silhouette: Record, column: int, union: Record) -> int:
    """The object that must give up this silhouette, or NONE if those matched to it have merged."""
    established = claims = 0
    for thing in objects:
        claims += thing.home == column
        established += thing.home == column and not is_transient(thing)
    if claims < 2:
        return NONE
    _unite(objects, column, NONE, union)
    merged_cost, loser, loser_rank = cost(union, silhouette), NONE, 0
    for row, thing in enumerate(objects):
        if thing.home != column:
            continue
        # An object born inside a group is there by design; any other transient is likely a shadow or a reflection.
        if established and is_transient(thing) and not thing.shared:
            return int(row)
        _unite(objects, column, row, union)
        if cost(union, silhouette) <= merged_cost:
            rank = 1 + cost(thing, silhouette) + (16 * ONE if is_transient(thing) else 0)
            if rank > loser_rank:
                loser, loser_rank = row, rank
    return loser


@step
def _reassign(thing: Record, silhouettes: Records, matches: Image) -> None:
    """Break an object's match, and give it the cheapest one that it has not been refused."""
    matches[thing.home] = REFUSED
    thing.home, lowest = NONE, 0
    for column, silhouette in enumerate(silhouettes):
        if matches[column] == IN_REACH and (thing.home == NONE or cost(thing, silhouette) < lowest):
            thing.home, lowest = column, cost(thing, silhouette)
    if thing.home != NONE:
        matches[thing.home] = MATCHED


@step
def resolve_conflicts(objects: Records, silhouettes: Records, matrix: Image, union: Record) -> None:
    """Every pass refuses a match for good, so this ends."""
    settled = False
    while not settled:
        settled = True
        for column, silhouette in enumerate(silhouettes):
            loser = _loser(objects, silhouette, column, union)
            if loser != NONE:
                _reassign(objects[loser], silhouettes, matrix[loser])
                settled = False


@step
def shelter_hidden(objects: Records, silhouettes: Records, matrix: Image) -> None:
    """Someone behind someone else adds nothing to their silhouette and fails the merge test, yet is in it."""
    for row, thing in enumerate(objects):
        if is_transient(thing):
            continue
        for column, silhouette in enumerate(silhouettes):
            if matrix[row, column] != REFUSED or share_inside(box_of(thing), bounds(silhouette)) < ONE // 2:
                continue
            if thing.home == NONE or cost(thing, silhouettes[thing.home]) > 2 * ONE:
                if thing.home != NONE:
                    matrix[row, thing.home] = IN_REACH
                thing.home, thing.surplus, matrix[row, column] = column, 1, MATCHED


@step
def owners(matrix: Image, column: int) -> int:
    count = 0
    for row in range(len(matrix)):
        count += matrix[row, column] == MATCHED
    return count


@step
def join_fragments(objects: Records, silhouettes: Records, matrix: Image, seen: Records, joined: Record) -> None:
    """Add each spare silhouette to the nearby object whose match it improves most, established objects first."""
    for transients in (False, True):
        for column, silhouette in enumerate(silhouettes):
            if silhouette.phantom or owners(matrix, column):
                continue
            best, best_saving = NONE, 0
            for row, thing in enumerate(objects):
                if thing.home == NONE or matrix[row, column] != IN_REACH or is_transient(thing) != transients:
                    continue
                wary = silhouette.speck or thing.kind == Kind.VEHICLE.value  # whose box would grow and grow
                if wary and share_inside(bounds(silhouette), box_of(thing)) < ONE * 3 // 4:
                    continue
                copy_shape(joined, seen[row])
                add_shape(joined, silhouette)
                width, height = extent(joined)
                if 4 * joined.area < width * height:
                    continue
                saving = cost(thing, seen[row]) - cost(thing, joined)
                if saving > best_saving:
                    best, best_saving = row, saving
            if best != NONE:
                matrix[best, column] = MATCHED
                add_shape(seen[best], silhouette)
