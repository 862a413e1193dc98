"""The mask that is given out: silhouettes redrawn to the pixel.

The tracker is better served by generous silhouettes, so this runs only when a mask is asked for.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.vision.background import Background
from lotwatch_edge.vision.levels import BLACK, GREY, LEVEL
from lotwatch_hw.frames import Image

Flags = NDArray[np.bool_]
Levels = NDArray[Any]  # float32, in grey levels
Window = tuple[slice, slice]

_APART = 15  # px; pieces less far above one another are one figure
_MARGIN = 2  # px of ground around a figure
_DARK = 8  # levels added to both sides of a ratio, so that noise in black is no change of light
_DIMMEST, _BRIGHTEST = 0.6, 1.5  # ratios that a soft shadow, or its passing, can give
_TINT = 6  # levels of chroma that it can change
_SOFT_SLOPE, _SOFT_SHARE = 3.5, 0.02  # its steepest edge: levels a pixel, plus this share of the brightness
_GHOSTLY = 6  # the edge of a thing is fewer pixels wide than this
_OPEN_SIDES = 0.5  # the least share of a ghost's outline that meets the ground
_COLOUR_WEIGHT = 1.5
_FAINT = 9  # levels above the noise that are enough between two parts of a figure
_SPAN = 0.3  # of a figure's height: the most that such parts are apart
_FEET = 0.2  # of its height: where shadow and reflection join it
_UNDERFOOT = 0.6  # of its mean contrast, which they stay below
_HOLE = 0.05  # of its area; a larger one is a gap between limbs or people
_BLUR = 0.35  # of the contrast nearby: a pixel on the rim with less is mostly ground
_LEAST_TRIMMED = 34  # px of height; the limbs of a smaller figure are all rim
_LEAST_AREA = 6  # px
_SQUARE, _DISC = np.ones((3, 3), np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


class _Change(NamedTuple):
    """How each pixel of a window differs from the background."""

    contrast: Levels
    faint: Flags  # by more than noise, if not by enough to be foreground alone
    relit: Flags  # as it would under a little more or less light
    darker: Flags
    smooth: Flags  # much as its neighbours do
    edgeless: Flags  # by far more than the frame differs from pixel to pixel there


def redraw(silhouettes: Image, yuv: Image, background: Background, still: Image) -> Image:
    """`silhouettes` is 0 or 1, and so is the result. `still` is above 0 where the frame has stopped changing."""
    rough = np.pad(silhouettes[1:-1, 1:-1], 1, mode="edge")  # they never reach the outermost pixels
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(_close_columns(rough, _APART), ltype=cv2.CV_16U)
    mask = np.zeros_like(rough)
    for label, (left, top, width, height, _) in enumerate(boxes[1:].tolist(), 1):
        window = _around(top, height), _around(left, width)
        change = _compare(yuv, background, window)
        figure = _redraw_figure(rough[window] & (labels[window] == label), height, change, still[window] > 0)
        if np.count_nonzero(figure) >= _LEAST_AREA:
            mask[window] |= figure
    return mask


def _around(start: int, length: int) -> slice:
    """On even pixels, to line up with the chroma."""
    return slice(max(start - _MARGIN, 0) & ~1, (start + length + _MARGIN + 1) & ~1)


def _compare(yuv: Image, background: Background, window: Window) -> _Change:
    height, width = background.luma.shape
    seen = yuv[:height][window].astype(np.float32) - BLACK
    known = background.luma[window].astype(np.float32) / LEVEL
    light = np.maximum(known, 0) + _DARK
    ratio = (seen + _DARK) / light

    halved = (slice(None), *(slice(side.start // 2, side.stop // 2) for side in window))
    colour = yuv[height:].reshape(2, -1, width // 2)[halved].astype(np.float32) - GREY
    known_colour = background.chroma.reshape(2, -1, width // 2)[halved].astype(np.float32) / LEVEL
    gain = np.minimum(cv2.resize(ratio, None, fx=0.5, fy=0.5), _BRIGHTEST)
    recoloured = abs(colour - known_colour).sum(axis=0)
    tint = np.minimum(abs(colour - known_colour * gain).sum(axis=0), recoloured)

    contrast = abs(seen - known) + _COLOUR_WEIGHT * cv2.resize(recoloured, None, fx=2, fy=2)
    colour_slope = cv2.resize(_slope(colour[0]) + _slope(colour[1]), None, fx=2, fy=2)
    return _Change(
        contrast,
        faint=cv2.blur(contrast, (3, 3)) > _FAINT + background.luma_noise[window] / LEVEL,
        relit=(ratio > _DIMMEST) & (ratio < _BRIGHTEST) & (cv2.resize(tint, None, fx=2, fy=2) < _TINT),
        darker=ratio < 1,
        smooth=np.minimum(_slope(ratio) * light, _slope(seen - known)) < _SOFT_SLOPE + _SOFT_SHARE * known,
        edgeless=_GHOSTLY * (_slope(seen) + colour_slope) < cv2.dilate(contrast, _DISC),
    )


def _slope(picture: Levels) -> Levels:
    slope: Levels = cv2.magnitude(cv2.Sobel(picture, -1, 1, 0), cv2.Sobel(picture, -1, 0, 1)) / 8
    return slope


def _redraw_figure(rough: Image, height: int, change: _Change, still: Flags) -> Image:
    ghost = _ghosts(rough, change.edgeless, still)
    figure = rough & ~ghost & ~_fades_into_ground(rough & ~ghost, change.relit & change.smooth)
    figure &= cv2.dilate(cv2.medianBlur(figure, 3), _SQUARE)  # the crumbs that this leaves
    if not figure.any():
        return figure
    figure |= _close_columns(figure, int(_SPAN * height)) & (rough | change.faint) & ~ghost

    underfoot = change.relit & change.darker & (change.contrast < _UNDERFOOT * change.contrast[figure > 0].mean())
    feet = np.s_[-int(_FEET * height) - _MARGIN :]
    figure[feet] &= ~underfoot[feet]

    figure |= _holes(figure, _HOLE * np.count_nonzero(rough))
    if height >= _LEAST_TRIMMED:
        rim = cv2.erode(figure, _DISC) == 0
        figure[rim & (change.contrast < _BLUR * cv2.dilate(change.contrast, _DISC))] = 0
    return figure


def _ghosts(rough: Image, edgeless: Flags, still: Flags) -> Flags:
    """The places that people have left, where they still touch someone.

    Clothes that match something behind them are reached too, but what lies around them is mostly the figure.
    """
    reached = cv2.morphologyEx(rough & _fades_into_ground(rough, edgeless & still), cv2.MORPH_OPEN, _SQUARE)
    if not reached.any():
        return reached > 0
    count, found = cv2.connectedComponents(cv2.dilate(reached, _SQUARE))
    labels = np.asarray(found, np.intp)
    around, ground = (np.bincount(labels[each == 0], minlength=count) for each in (reached, rough))
    is_ghost = ground > _OPEN_SIDES * around
    is_ghost[0] = False
    return is_ghost[labels]


def _fades_into_ground(rough: Image, soft: Flags) -> Flags:
    """Where a row or a column leads out of the figure over soft pixels only.

    A shadow has no edge to cross, and clothes have. A flood would pour into them through one gap in that edge.
    """
    passable, ground = soft & (rough > 0), rough == 0
    reached = np.zeros_like(soft)
    for rows in ((ground, passable, reached), (ground.T, passable.T, reached.T)):
        steps = np.arange(0, 2 * rows[0].shape[1], 2, dtype=np.int16)
        for way in (np.s_[:, :], np.s_[:, ::-1]):
            is_ground, is_passable, out = (each[way] for each in rows)
            # The last pixel that was not passable, with whether it was ground in its lowest bit.
            out |= np.maximum.accumulate((steps + is_ground) * ~is_passable, axis=1) & 1 > 0
    return reached


def _close_columns(mask: Image, gap: int) -> Image:
    """Fill the shorter gaps in each column, but none between the mask and the top or bottom."""
    padded = cv2.copyMakeBorder(mask, gap, gap, 0, 0, cv2.BORDER_CONSTANT)
    closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((gap | 1, 1), np.uint8))
    return np.asarray(closed[gap : gap + len(mask)], np.uint8)


def _holes(figure: Image, largest: float) -> Flags:
    ground = cv2.copyMakeBorder(1 - figure, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=(1,))
    _, labels, sizes, _ = cv2.connectedComponentsWithStats(ground, connectivity=4)
    is_hole = sizes[:, cv2.CC_STAT_AREA] < largest
    is_hole[labels[0, 0]] = False
    holes: Flags = is_hole[np.asarray(labels[1:-1, 1:-1], np.intp)]
    return holes
