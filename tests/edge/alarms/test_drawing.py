import numpy as np
import pytest

from lotwatch_edge.alarms import drawing
from lotwatch_edge.sightings import PICTURE, SIGHTING
from lotwatch_hw.frames import Size


def sighting(left, top, width, height):
    row = np.zeros(1, SIGHTING)
    row[["left", "top", "width", "height"]] = tuple(int(part * PICTURE) for part in (left, top, width, height))
    return row[0]


def extent(picture):
    rows, columns = np.nonzero(picture.any(axis=2))
    return columns.min(), rows.min(), columns.max(), rows.max()


@pytest.mark.parametrize(
    ("source", "size"), [((160, 120), (640, 480)), ((1080, 1920), (360, 640)), ((238, 158), (640, 424))]
)
def test_a_canvas_keeps_the_shape_at_a_legible_size(source, size):
    assert drawing.canvas_size(Size(*source)) == size


@pytest.mark.parametrize("width", [160, 640])
def test_boxes_and_paths_land_on_their_subject_at_any_size(width):
    box, path = np.zeros((2, width * 3 // 4, width, 3), np.uint8)
    drawing.draw_box(box, sighting(0.5, 0.25, 0.1, 0.2), drawing.ALARM)
    drawing.draw_path(path, np.array([(0.5, 0.25), (0.6, 0.45)]) * PICTURE, drawing.ALARM)
    expected = pytest.approx(np.array([0.5, 0.25, 0.6, 0.45]) * width, abs=4)
    assert extent(box) == expected
    assert extent(path) == expected


def test_a_label_in_the_corner_stays_whole():
    inked = []
    for place in ((0.3, 0.3), (0.95, 0.0)):
        picture = np.zeros((240, 320, 3), np.uint8)
        drawing.draw_box(picture, sighting(*place, 0.04, 0.1), drawing.ALARM, "12 person")
        inked.append(np.count_nonzero(picture[..., 0] > 128))
    assert inked[0] == inked[1] > 0


def test_a_long_caption_wraps_and_loses_no_word():
    inked = []
    for count in (1, 20):
        picture = np.zeros((240, 320, 3), np.uint8)
        drawing.draw_caption(picture, "loitering " * count)
        inked.append(picture.sum())
    assert inked[1] == pytest.approx(20 * inked[0], rel=0.1)
