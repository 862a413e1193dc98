"""Fixed-point arithmetic for the detectors' kernels."""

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
def clamp(value: int, limit: int) -> int:
    return max(-limit, min(limit, value))
