"""Made-up anomalies: routes made wrong mechanically, out of real tracks, which keep their noise and their speeds."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from lotwatch_hw.frames import Size
from lotwatch_tools.tracks.file import TrackFile
from lotwatch_tools.tracks.recorded import starts_of

FAR = 0.25  # of the picture's longer side, from a track's start to its end
MOST_ROUTES = 1000  # of each kind
MIDDLE = (0.3, 0.7)  # of the way along a track: where it may be spliced
CROSSING = 0.01  # of the longer side: points this near are where two tracks cross
TURN_DEGREES = (90, 150)  # at a splice; any sharper is turning back
SHIFTS = (0.125, 0.25, 0.375, 0.5)  # of the picture's sides
CELLS = 24  # along the longer side
RARE = 0.02  # other ground is a cell that a smaller share of all the tracks cross
ELSEWHERE = 0.5  # of a moved route's points must be on other ground

Route = NDArray[np.float64]  # a row for each point: x, y, time in ms, and then the file's other columns
MS = 2  # the column of the time


def routes_of(file: TrackFile) -> list[Route]:
    """One for each id."""
    columns = [file.columns["x"], file.columns["y"], file.times_ms, *(file.columns[name] for name in _others(file))]
    return np.split(np.column_stack(columns), starts_of(file.columns["track"].astype(np.intp))[1:])


def file_of(routes: list[Route], like: TrackFile) -> TrackFile:
    x, y, times_ms, *others = np.concatenate(routes).T
    tracks = np.repeat(np.arange(len(routes), dtype=float), [len(route) for route in routes])
    columns = {"track": tracks, "x": x, "y": y, **dict(zip(_others(like), others, strict=True))}
    return replace(like, ids=list(map(str, range(len(routes)))), times_ms=times_ms.astype(np.int64), columns=columns)


def goes_far(route: Route, size: Size) -> bool:
    return bool(np.hypot(*(route[-1, :MS] - route[0, :MS])) >= FAR * max(size))


def wrong_routes(real: list[Route], everyone: list[Route], size: Size) -> dict[str, list[Route]]:
    """Out of `real`, by kind. `everyone` shows which ground is usual."""
    real = real[:: -(-len(real) // MOST_ROUTES) or 1]
    ground = _Ground(everyone, size)
    return {
        "turned back": [turned_back(route) for route in real],
        "spliced": list(spliced(real, size)),
        "mirrored": [wrong for route in real for wrong in ground.least_usual(route, _mirrorings(route, size))],
        "shifted": [wrong for route in real for wrong in ground.least_usual(route, _shiftings(route, size))],
    }


def turned_back(route: Route) -> Route:
    out = route[: _along(route, 0.5) + 1]
    back = out[-2::-1].copy()
    back[:, MS] = 2 * out[-1, MS] - back[:, MS]
    return np.concatenate((out, back))


def spliced(routes: list[Route], size: Size) -> Iterator[Route]:
    """Each goes on along the track that crosses its middle most exactly, of those that make a sharp turn."""
    if not routes:
        return
    middles = [np.arange(_along(route, MIDDLE[0]), _along(route, MIDDLE[1]) + 1) for route in routes]
    owners, rows = np.repeat(np.arange(len(routes)), list(map(len, middles))), np.concatenate(middles)
    points = np.concatenate([route[middle, :MS] for route, middle in zip(routes, middles, strict=True)])
    ways = np.array([complex(*(route[-1, :MS] - route[0, :MS])) for route in routes])
    for index, (route, middle) in enumerate(zip(routes, middles, strict=True)):
        turns = np.abs(np.angle(ways / ways[index], deg=True))
        across = np.flatnonzero(((turns >= TURN_DEGREES[0]) & (turns <= TURN_DEGREES[1]))[owners])
        gaps, nearest = KDTree(route[middle, :MS]).query(points[across], distance_upper_bound=CROSSING * max(size))
        if np.isfinite(gaps).any():
            best = gaps.argmin()
            before, after = (
                route[: middle[nearest[best]] + 1],
                routes[owners[across[best]]][rows[across[best]] :].copy(),
            )
            after[:, : MS + 1] += before[-1, : MS + 1] - after[0, : MS + 1]
            yield np.concatenate((before, after[1:]))


def _others(file: TrackFile) -> list[str]:
    return sorted(file.columns.keys() - {"track", "x", "y"})


def _along(route: Route, share: float) -> int:
    """The first point that is that share of the way to the end, as the crow flies."""
    reach = np.hypot(*(route[:, :MS] - route[0, :MS]).T)
    return int((reach >= share * reach[-1]).argmax())


def _mirrorings(route: Route, size: Size) -> list[Route]:
    return [np.where(flipped, size - route[:, :MS], route[:, :MS]) for flipped in ((True, False), (False, True))]


def _shiftings(route: Route, size: Size) -> list[Route]:
    ways = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]) * size
    shifted = (route[:, :MS] + share * way for share in SHIFTS for way in ways)
    return [points for points in shifted if ((points >= 0) & (points <= size)).all()]


class _Ground:
    def __init__(self, routes: list[Route], size: Size) -> None:
        self._cell = max(size) / CELLS
        crossed = np.concatenate([np.unique(self._cells(route)) for route in routes])
        self._rare = np.bincount(crossed, minlength=CELLS * CELLS) < RARE * len(routes)

    def least_usual(self, route: Route, placings: list[Route]) -> Iterator[Route]:
        """The route at the placing that is most on other ground, if that is enough so."""
        shares = [self._rare[self._cells(points)].mean() for points in placings]
        if max(shares, default=0) >= ELSEWHERE:
            yield np.column_stack((placings[int(np.argmax(shares))], route[:, MS:]))

    def _cells(self, points: Route) -> NDArray[np.intp]:
        column, row = (points[:, :MS] // self._cell).clip(0, CELLS - 1).astype(np.intp).T
        return np.asarray(row * CELLS + column)
