"""Fixed-point arithmetic for the detectors' kernels."""

import math

from lotwatch_edge.kernels import step

ONE = 1 << 10


@step
def divide(value: int, divisor: int) -> int:
    """To the nearest integer, alike on both sides of zero. The divisor is positive."""
    return (value + divisor // 2) // divisor if value >= 0 else -((divisor // 2 - value) // divisor)


@step
def towards(trace: int, value: int, steps: int) -> int:
    """One step of a decaying trace with that time constant."""
    return trace + divide(value - trace, steps)


@step
def remember(trace: int, value: int, steps: int, clear: bool) -> int:
    """A trace on which what was not seen clearly has half the effect."""
    return towards(trace, value, steps if clear else 2 * steps)


@step
def clamp(value: int, limit: int) -> int:
    return max(-limit, min(limit, value))


@step
def root(value: int) -> int:
    """Rounded down. IEEE 754 fixes every bit of a square root, so all processors agree."""
    return int(math.sqrt(value))


@step
def length(x: int, y: int) -> int:
    return root(x * x + y * y)
