"""From timestamps, whatever their faults, to times that start at 0 and always rise."""

SHORTEST_STEP = 0.0009  # s; output files give times to the millisecond
LONGEST_STEP = 86_400.0  # s; recorders pause while nothing moves, but a longer gap is a wrong stamp
JITTER = 1.0  # s; stamps that fall less far behind are expected to catch up
SLACK = 6.0  # s; how far buffering can part a live frame's time from its arrival


class Timeline:
    """A frame whose stamp is missing or impossible comes one period after the frame before."""

    def __init__(self, fps: float) -> None:
        self._period = 1 / fps
        self._time = -self._period
        self._origin: float | None = None  # the stamp of time 0
        self._stray: float | None = None  # the last frame's stamp, if it was far out

    def place(self, stamp_s: float | None) -> float:
        time = self._time + self._period
        stray, self._stray = self._stray, None
        if stamp_s is not None:
            if self._origin is None:
                self._origin = stamp_s - time
            step = stamp_s - self._origin - self._time
            if SHORTEST_STEP <= step <= LONGEST_STEP:
                time = stamp_s - self._origin
            elif abs(step) > JITTER:
                if stray is not None and SHORTEST_STEP <= stamp_s - stray <= LONGEST_STEP:
                    # Two stamps agree with each other: the recorder's clock has restarted.
                    self._origin = stray - self._time
                    time = stamp_s - self._origin
                else:
                    self._stray = stamp_s
        self._time = time
        return time


class LiveTimeline:
    """Follows a camera's stamps, which are steadier than arrivals, for as long as they agree with the clock."""

    def __init__(self) -> None:
        self._origin: float | None = None  # the arrival of time 0
        self._time = self._arrived = -SHORTEST_STEP
        self._stamp: float | None = None

    def interrupt(self) -> None:
        """The next stamp will be from another clock."""
        self._stamp = None

    def place(self, stamp_s: float | None, arrived_s: float) -> float:
        if self._origin is None:
            self._origin = arrived_s
        arrived = arrived_s - self._origin
        time = arrived
        if stamp_s is not None and self._stamp is not None:
            step = stamp_s - self._stamp
            is_credible = step >= SHORTEST_STEP and abs(self._time + step - arrived) <= SLACK
            time = self._time + (step if is_credible else arrived - self._arrived)
        self._time = max(time, self._time + SHORTEST_STEP)
        self._stamp, self._arrived = stamp_s, arrived
        return self._time
