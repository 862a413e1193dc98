"""How tall a person looks in each part of the picture."""

import msgspec

from lotwatch_edge.sightings import PICTURE


class Perspective(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A walker's height is close to linear in the row of their centroid. Lengths are picture units."""

    height_at_top: int  # extrapolated to row 0, so negative where the horizon is in view
    slope: int  # growth in height over PICTURE units of row

    def height_at(self, row: int) -> int:
        return self.height_at_top + self.slope * row // PICTURE
