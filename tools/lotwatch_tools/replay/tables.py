"""tracks.csv and scores.csv. Rows are formatted in batches, which costs far less than a frame at a time."""

from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from lotwatch_edge.metres import GroundPlane
from lotwatch_edge.pipeline import Result
from lotwatch_edge.sightings import PICTURE, SIGHTING, Kind, Sightings
from lotwatch_hw.frames import Frame, Size
from lotwatch_tools.replay.speeds import Speedometer

BATCH_FRAMES = 512
KIND_NAMES = np.array([kind.name.lower() for kind in sorted(Kind)], object)


class Tables:
    def __init__(
        self, tracks: TextIO, scores: TextIO, source: Size, detectors: tuple[str, ...], plane: GroundPlane | None = None
    ) -> None:
        self._tracks, self._scores = tracks, scores
        self._source = source
        self._plane, self._speedometer = plane, Speedometer()
        self._track_row = "%d,%s,%.2f,%.2f,%d,%d,%d,%d,%d,%s,%d" + (",%.2f,%.2f,%.2f\n" if plane else "\n")
        self._score_row = "%d,%.3f,%.3f" + ",%.3f" * len(detectors) + "\n"
        self._frames: list[tuple[int, float, int, tuple[float, ...]]] = []
        self._sightings = bytearray()  # joining structured arrays would compare their types one by one
        self._recent_tracks: dict[int, int] = {}  # the last track in each slot
        self.track_count = 0
        tracks.write(
            "track,time,x,y,frame,left,top,width,height,kind,clear" + (",ground_x,ground_y,speed\n" if plane else "\n")
        )
        scores.write(",".join(("frame", "time", "score", *detectors)) + "\n")

    def add(self, frame: Frame, result: Result) -> None:
        self._frames.append((frame.number, frame.time, len(result.sightings), result.scores))
        self._sightings += result.sightings.tobytes()
        if len(self._frames) == BATCH_FRAMES:
            self.flush()

    def flush(self) -> None:
        row = self._score_row
        self._scores.writelines(
            [row % (number, time, max(scores, default=0), *scores) for number, time, _, scores in self._frames]
        )
        if self._sightings:
            self._write_tracks()
        self._frames, self._sightings = [], bytearray()

    def _write_tracks(self) -> None:
        seen = np.frombuffer(self._sightings, SIGHTING)
        numbers, times, counts, _ = zip(*self._frames, strict=True)
        pixels = self._source.width / PICTURE  # in a picture unit
        columns = [
            seen["track"],
            np.repeat(np.array([f"{time:.3f}" for time in times], object), counts),
            seen["x"] * pixels,
            seen["y"] * pixels,
            np.repeat(numbers, counts),
            *source_boxes(seen, self._source),
            KIND_NAMES[seen["kind"]],
            seen["clear"],
        ]
        if self._plane:
            x, y = self._plane.under(seen).T
            readings = (column.tolist() for column in (seen["slot"], seen["track"], np.repeat(times, counts), x, y))
            columns += [x, y, np.array(list(map(self._speedometer.read, *readings)))]
        rows = zip(*(column.tolist() for column in columns), strict=True)
        self._tracks.write("".join(map(self._track_row.__mod__, rows)).replace("nan", ""))

        tracks, firsts = np.unique(seen["track"], return_index=True)
        for track, slot in zip(tracks.tolist(), seen["slot"][firsts].tolist(), strict=True):
            self.track_count += self._recent_tracks.get(slot) != track
            self._recent_tracks[slot] = track


def source_boxes(sightings: Sightings, source: Size) -> list[NDArray[np.int64]]:
    """The columns left, top, width and height, in whole pixels of the source picture."""
    pixels = source.width / PICTURE
    return [np.rint(sightings[field] * pixels).astype(np.int64) for field in ("left", "top", "width", "height")]
