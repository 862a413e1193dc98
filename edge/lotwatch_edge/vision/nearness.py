"""People close to the camera, whom the tracker sees in pieces or cut off by the picture's edge.

They may stop before they count as walkers, and lose their track to a passer-by. So their place is held for them.
"""

from lotwatch_edge.kernels import Record, Records, step
from lotwatch_edge.vision.objects import is_transient, is_walker
from lotwatch_edge.vision.shapes import PIXEL, Box, Counts, bounds, centroid, extent, gap
from lotwatch_edge.vision.silhouettes import NONE
from lotwatch_hw.frames import BLOCK

_NEAR = 3  # the picture is at most this many times as tall as they are
_PAUSING_MS = 500  # on the move, they need no more than any track
_LONGEST_REST_MS = 5 * 60 * 1000  # of one who is no walker, and so may be a trolley
_STAYING_MS = 2000  # of rest, before a place is held
_HOLDING_MS = 60_000


@step
def _is_near_figure(silhouette: Record, picture_height: int) -> bool:
    """Is tall and slim, and no rectangle, as a door is."""
    width, height = extent(silhouette)
    is_slim = height > width and 2 * silhouette.sum_run < height * silhouette.area
    return bool(_NEAR * height >= picture_height and is_slim and 5 * silhouette.area < 4 * width * height)


@step
def is_resting_near(thing: Record, silhouettes: Records, picture_height: int) -> bool:
    if thing.home == NONE or is_transient(thing) or silhouettes[thing.home].phantom:
        return False
    if not _PAUSING_MS < thing.resting <= _LONGEST_REST_MS:
        return False
    if is_walker(thing):
        return bool(_NEAR * thing.height >= picture_height * PIXEL)
    return _is_near_figure(silhouettes[thing.home], picture_height)


@step
def whole_box(thing: Record, silhouettes: Records) -> Box:
    """Of their silhouette and the pieces above it: a shirt the colour of the wall parts the head from the legs."""
    home = silhouettes[thing.home]
    top = home.top
    for index in range(thing.home - 1, -1, -1):  # silhouettes are in order of their tops
        piece = silhouettes[index]
        across, down = gap(bounds(piece), (home.left, top, home.right, home.bottom))
        if across < 0 and 3 * down * PIXEL < thing.height and 2 * piece.area < home.area and not piece.phantom:
            top = piece.top
    return home.left, top, home.right, home.bottom


@step
def hold_place(thing: Record, box: Box, holds: Counts, now: int) -> None:
    """`holds` has, for each block, the time in ms until which it is held."""
    if thing.resting > _STAYING_MS:
        left, top, right, bottom = box
        holds[top // BLOCK : -(-bottom // BLOCK), left // BLOCK : -(-right // BLOCK)] = now + _HOLDING_MS


@step
def is_held(silhouette: Record, holds: Counts, now: int) -> bool:
    x, y = centroid(silhouette)
    return bool(holds[y // (BLOCK * PIXEL), x // (BLOCK * PIXEL)] > now and not silhouette.phantom)
