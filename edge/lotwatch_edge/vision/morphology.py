"""From graded evidence to a clean mask."""

import numpy as np
from numba import uint8

from lotwatch_edge.kernels import kernel, step
from lotwatch_hw.frames import Image

_VOTES = 13  # of the 33 that a pixel and its neighbours can give


@step
def _repeat_ends(line: Image) -> None:
    line[0], line[-1] = line[1], line[-2]


@step
def vote(evidence: Image, line: Image, out: Image) -> None:
    """1 where the 3x3 neighbourhood, with the centre counted three times, has enough evidence."""
    height, width = evidence.shape
    for y in range(height):
        above, here, below = evidence[max(y - 1, 0)], evidence[y], evidence[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = above[x] + here[x] + below[x]
        _repeat_ends(line)
        for x in range(width):
            out[y, x] = np.uint8(line[x] + line[x + 1] + line[x + 2] + 2 * here[x]) >= np.uint8(_VOTES)


@step
def spread(mask: Image, value: int, line: Image, out: Image) -> None:
    """Grow the pixels that hold `value`, 0 or 1, by one each way: an erosion or a dilation."""
    height, width = mask.shape
    flip = np.uint8(1 - value)
    for y in range(height):
        above, here, below = mask[max(y - 1, 0)], mask[y], mask[min(y + 1, height - 1)]
        for x in range(width):
            line[x + 1] = (above[x] ^ flip) | (here[x] ^ flip) | (below[x] ^ flip)
        _repeat_ends(line)
        for x in range(width):
            out[y, x] = (line[x] | line[x + 1] | line[x + 2]) ^ flip


@kernel(uint8[:, ::1], uint8[::1], uint8[:, ::1], uint8[:, ::1])
def clean(evidence: Image, line: Image, grown: Image, mask: Image) -> None:
    """A vote, then a closing. `grown` is left holding the mask with a margin; `line` is scratch, width + 2."""
    vote(evidence, line, mask)
    spread(mask, 1, line, grown)
    spread(grown, 0, line, mask)
