"""Notices two cameras with one id, from the health reports under that id. Both ends use it."""

import math
import time
from collections import deque

CLASH_S = 600.0  # how long a clash stands after its last sign


class Rivalry:
    def __init__(self) -> None:
        self._turns: deque[str] = deque(maxlen=4)
        self._until = -math.inf

    @property
    def clash(self) -> bool:
        return time.monotonic() < self._until

    def begins_with(self, instance: str) -> bool:
        """Whether this report shows a new clash.

        A restart gives A, B. A broker that restores an old retained report gives A, B, A. Rivals give A, B, A, B.
        """
        known, turns = self.clash, self._turns
        if not turns or turns[-1] != instance:
            turns.append(instance)
            if len(turns) == 4 and turns[0] == turns[2] and turns[1] == turns[3]:
                self._until = time.monotonic() + CLASH_S
        return self.clash and not known


def clash_sentence(camera: str) -> str:
    return f"two cameras have the id {camera}, and knock each other off the broker: give one another [camera] id"
