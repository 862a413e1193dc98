"""Sightings at any frame rate in; each track's smoothed motion, at a fixed time step, out."""

import numpy as np
from numba import int32, int64
from numpy.typing import NDArray

from lotwatch_edge.detectors.fixed import ONE, clamp, divide, towards
from lotwatch_edge.kernels import Record, Records, kernel, record, step
from lotwatch_edge.sightings import MAX_TRACKS, PICTURE, SIGHTING, Kind, Sightings
from lotwatch_edge.vision.perspective import Perspective
from lotwatch_edge.vision.shapes import length

STEP_MS = 250
STEPS_A_SECOND = 1000 // STEP_MS
LONGEST_GAP_MS = 30_000  # a shorter gap is bridged by a straight line; after a longer one the track starts afresh
WARM_UP = 3  # steps that only settle the velocity, and are not judged
SMALLEST_PERSON = PICTURE // 200  # keeps speeds finite near the horizon
STEEPEST = 8  # and nobody is this many times smaller than someone near the bottom of the picture
TOP_SPEED = 6 * ONE  # heights a second; with half a height to spare, a faster move is the tracker jumping
TRUST_MS = 500  # seen clearly for less, a track may be a ghost, a fragment or part of a car
SETTLING_STEPS = 9  # a younger track may yet prove to be a car
DOUBTED_STEPS = 4  # more, for one that is doubted
HIDDEN_MS = 700  # a longer gap, if it is out of step with the track's others, was spent out of sight
STRANGER_MS = 2000  # and what comes back after this long must earn trust again
STRAY_HEIGHTS = 3
SHARPEST_CHANGE = 3 * ONE // 2  # heights a second that one step can gain

# Time constants, in steps.
VELOCITY_STEPS = 2
TRACE_STEPS = 6
DRIFT_STEPS = 20

# Velocities are in 1/ONE of a person's height a second.
STEP = np.dtype(
    [
        ("row", np.int32),  # the sighting that completed this step
        ("slot", np.int32),
        ("age", np.int32),  # steps; at 0 a detector forgets what it knew of the slot
        ("clear", np.int8),
        ("bridged", np.int8),  # 1: it was out of sight, and this is a guess
        ("jumped", np.int8),  # 1: farther than anyone could have gone
        ("doubt", np.int8),  # divides gains: 4 until the track has been seen clearly, 2 until for TRUST_MS, then 1
        ("settled", np.int8),  # until then, its evidence gathers but raises no alarm
        ("x", np.int32),  # picture units
        ("y", np.int32),
        ("height", np.int32),  # of a person at this place, in picture units
        ("vx", np.int32),
        ("vy", np.int32),
        ("trace_vx", np.int32),  # the velocity's decaying trace
        ("trace_vy", np.int32),
        ("drift_x", np.int32),  # how far the position is ahead of its own decaying trace, over the time constant
        ("drift_y", np.int32),
        # The rest depend on the model, and the panel fills them.
        ("pace", np.int32),  # the speed, where ONE is the usual one at this place on this heading
        ("trace_pace", np.int32),
        ("drift_pace", np.int32),
        ("east", np.int32),  # the way that it is going on the ground, ONE long
        ("south", np.int32),
        ("impatience", np.int32),
        ("remoteness", np.int32),  # from the training paths, in 1/ONE of a height
        ("stops", np.int32),  # at different places, since it began to lose time
        ("excuse", np.int8),
        ("at_gate", np.int8),  # 1: at a usual way in or out
        ("in_bay", np.int8),  # 1: it may still be on its way out from between the cars
        ("home", np.int8),  # 1: near the usual way in by which it came
    ],
    align=True,
)
Steps = NDArray[np.void]

_FOLLOWED = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("track", "seen_ms", "seen_x", "seen_y", "seen_clear", "gap_ms"),  # up to the last sighting
            *("all_clear_ms", "known_steps"),  # since it was last a stranger
            *("end_ms", "area_x", "area_y", "clear_ms", "jumped"),  # the step being gathered
            *("steps", "x", "y", "vx", "vy", "trace_vx", "trace_vy", "drift_x", "drift_y"),
        )
    ]
)


class Motion:
    """Follows the camera's tracks from frame to frame. Vehicles are passed over."""

    def __init__(self, scale: Perspective) -> None:
        self._scale = scale
        self._followed = np.zeros(MAX_TRACKS, _FOLLOWED)
        self.steps = np.zeros(MAX_TRACKS * (LONGEST_GAP_MS // STEP_MS + 1), STEP)

    def advance(self, time_ms: int, sightings: Sightings) -> int:
        """How many of `steps` this frame has filled."""
        scale = self._scale
        return _follow_frame(self._followed, sightings, time_ms, scale.height_at_top, scale.slope, self.steps)

    def forget(self, sightings: Sightings) -> None:
        """These tracks start afresh when they are next given, with no line drawn across the gap."""
        self._followed["track"][sightings["slot"]] = 0


def steps_until(sightings: Sightings, times_ms: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each row of recorded tracks, the most steps that the rows up to it can give."""
    gaps = np.diff(times_ms, prepend=0)
    bridged = (np.diff(sightings["track"], prepend=-1) == 0) & (gaps >= 0) & (gaps <= LONGEST_GAP_MS)
    return np.asarray(np.cumsum(gaps * bridged) // STEP_MS)


def steps_of(sightings: Sightings, times_ms: NDArray[np.int64], scale: Perspective) -> Steps:
    """The steps of recorded tracks, which must come one whole track after another, each in order of time."""
    steps = np.zeros(steps_until(sightings, times_ms).max(initial=0), STEP)
    count = _follow_tracks(np.zeros(1, _FOLLOWED), sightings, times_ms, scale.height_at_top, scale.slope, steps)
    return steps[:count]


@step
def _height(y: int, height_at_top: int, slope: int) -> int:
    return max(SMALLEST_PERSON, (height_at_top + slope * 3 // 4) // STEEPEST, height_at_top + slope * y // PICTURE)


@step
def _skip_jump(state: Record, sighting: Record, gap_ms: int, height: int) -> None:
    """Moves the track's past along with a jump, so that the jump is no part of its velocity."""
    jump_x = sighting.x - state.seen_x - divide(state.vx * height * gap_ms, 1000 * ONE)
    jump_y = sighting.y - state.seen_y - divide(state.vy * height * gap_ms, 1000 * ONE)
    if length(jump_x, jump_y) > height // 2 + height * TOP_SPEED * gap_ms // (1000 * ONE):
        state.jumped = 1
        gathered_ms = state.seen_ms + STEP_MS - state.end_ms
        state.seen_x, state.x = state.seen_x + jump_x, state.x + jump_x
        state.seen_y, state.y = state.seen_y + jump_y, state.y + jump_y
        state.area_x += 2 * jump_x * gathered_ms
        state.area_y += 2 * jump_y * gathered_ms


@step
def _has_strayed(state: Record, sighting: Record, gap_ms: int, height: int) -> bool:
    """It came back far from where it vanished, and may well be someone else."""
    distance = length(sighting.x - state.seen_x, sighting.y - state.seen_y)
    return bool(gap_ms > 2 * STRANGER_MS and distance > STRAY_HEIGHTS * height)


@step
def _start(state: Record, sighting: Record, time_ms: int) -> None:
    state.track = sighting.track
    state.end_ms = time_ms + STEP_MS
    state.area_x = state.area_y = state.clear_ms = state.jumped = state.steps = 0
    state.all_clear_ms, state.known_steps, state.gap_ms = 0, 0, LONGEST_GAP_MS
    state.vx = state.vy = state.trace_vx = state.trace_vy = state.drift_x = state.drift_y = 0


@step
def _smooth(state: Record, x: int, y: int, height: int, clear: bool) -> None:
    """Until a time constant has passed each value is a plain mean, so a young track looks like an old one."""
    change_x = clamp(divide((x - state.x) * ONE * STEPS_A_SECOND, height), TOP_SPEED) - state.vx
    change_y = clamp(divide((y - state.y) * ONE * STEPS_A_SECOND, height), TOP_SPEED) - state.vy
    change = length(change_x, change_y)
    faster = length(state.vx + change_x, state.vy + change_y) > length(state.vx, state.vy)
    if change > SHARPEST_CHANGE and faster and state.steps > 1:
        change_x = divide(change_x * SHARPEST_CHANGE, change)
        change_y = divide(change_y * SHARPEST_CHANGE, change)
    inertia = min(state.steps, VELOCITY_STEPS if clear else 2 * VELOCITY_STEPS)
    state.vx += divide(change_x, inertia)
    state.vy += divide(change_y, inertia)
    known = max(1, state.steps - WARM_UP + 1)
    state.trace_vx = towards(state.trace_vx, state.vx, min(known, TRACE_STEPS))
    state.trace_vy = towards(state.trace_vy, state.vy, min(known, TRACE_STEPS))
    state.drift_x = towards(state.drift_x, state.vx, min(known, DRIFT_STEPS))
    state.drift_y = towards(state.drift_y, state.vy, min(known, DRIFT_STEPS))


@step
def _finish_step(state: Record, height_at_top: int, slope: int, out: Record) -> None:
    x = divide(state.area_x, 2 * STEP_MS)
    y = divide(state.area_y, 2 * STEP_MS)
    height = _height(y, height_at_top, slope)
    clear = 2 * state.clear_ms > STEP_MS
    state.all_clear_ms += state.clear_ms
    out.doubt = 1 if state.all_clear_ms >= TRUST_MS else 2 if state.all_clear_ms else 4
    out.settled, out.jumped = state.known_steps >= SETTLING_STEPS + DOUBTED_STEPS * (out.doubt > 1), state.jumped
    if state.steps > 0:
        _smooth(state, x, y, height, clear)
    out.age, out.clear, out.x, out.y, out.height = state.steps - WARM_UP, clear, x, y, height
    out.vx, out.vy, out.trace_vx, out.trace_vy = state.vx, state.vy, state.trace_vx, state.trace_vy
    out.drift_x, out.drift_y = state.drift_x, state.drift_y
    state.x, state.y = x, y
    state.area_x = state.area_y = state.clear_ms = state.jumped = 0
    state.end_ms += STEP_MS
    state.known_steps += 1
    state.steps += 1


@step
def _follow(
    state: Record, sighting: Record, row: int, time_ms: int, height_at_top: int, slope: int, steps: Records, count: int
) -> int:
    """A step's position is the mean, over its time, of the straight lines between sightings."""
    gap, height = time_ms - state.seen_ms, _height(state.seen_y, height_at_top, slope)
    bridged = gap > max(HIDDEN_MS, 3 * state.gap_ms)
    if sighting.kind == Kind.VEHICLE:
        state.track = 0  # if it is taken for a person later, it starts afresh
    elif (
        state.track != sighting.track
        or not 0 <= gap <= LONGEST_GAP_MS
        or (bridged and _has_strayed(state, sighting, gap, height))
    ):
        _start(state, sighting, time_ms)
    else:
        _skip_jump(state, sighting, gap, height)
        state.gap_ms = gap or state.gap_ms
        at, x, y = state.seen_ms, state.seen_x, state.seen_y
        while at < time_ms:
            until = min(time_ms, state.end_ms)
            next_x = state.seen_x + divide((sighting.x - state.seen_x) * (until - state.seen_ms), gap)
            next_y = state.seen_y + divide((sighting.y - state.seen_y) * (until - state.seen_ms), gap)
            state.area_x += (x + next_x) * (until - at)
            state.area_y += (y + next_y) * (until - at)
            if sighting.clear and state.seen_clear:
                state.clear_ms += until - at
            at, x, y = until, next_x, next_y
            if at == state.end_ms:
                steps[count].row, steps[count].slot, steps[count].bridged = row, sighting.slot, bridged
                _finish_step(state, height_at_top, slope, steps[count])
                # What stays unknown is mostly a web or a ghost.
                steps[count].settled &= sighting.kind == Kind.PERSON and not bridged
                if steps[count].age >= 0:
                    count += 1
        if bridged and gap > STRANGER_MS:
            state.all_clear_ms = state.known_steps = 0
    state.seen_ms, state.seen_x, state.seen_y, state.seen_clear = time_ms, sighting.x, sighting.y, sighting.clear
    return count


@kernel(record(_FOLLOWED)[::1], record(SIGHTING)[::1], int64, int32, int32, record(STEP)[::1])
def _follow_frame(
    followed: Records, sightings: Records, time_ms: int, height_at_top: int, slope: int, steps: Records
) -> int:
    count = 0
    for row, sighting in enumerate(sightings):
        count = _follow(followed[sighting.slot], sighting, row, time_ms, height_at_top, slope, steps, count)
    return count


@kernel(record(_FOLLOWED)[::1], record(SIGHTING)[::1], int64[::1], int32, int32, record(STEP)[::1])
def _follow_tracks(
    followed: Records, sightings: Records, times_ms: NDArray[np.int64], height_at_top: int, slope: int, steps: Records
) -> int:
    count = 0
    for row, sighting in enumerate(sightings):
        count = _follow(followed[0], sighting, row, times_ms[row], height_at_top, slope, steps, count)
    return count
