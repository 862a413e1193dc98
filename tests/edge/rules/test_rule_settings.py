import re
from pathlib import Path

import cv2
import numpy as np
import pytest

from lotwatch_edge.config import load_config
from lotwatch_edge.pipeline import Pipeline
from lotwatch_edge.rules.areas import pixels_of
from lotwatch_edge.rules.settings import PrivacySettings
from lotwatch_hw.errors import InputError
from tests.edge.rules.yard import GEOMETRY

SHAPE = "picture = [[0, 0], [1, 0], [1, 1]]\n"
ZONE = '[[zones]]\nname = "a"\nrule = "forbidden"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ZONE + "picture = [[0, 0], [1, 1]]", "[[zones]] 1: picture needs 3 to 64 points"),
        (ZONE + "picture = [[0, 0], [1, 1], [1, 0], [0, 1]]", "sides from points 1 and 3 cross"),
        (ZONE + "picture = [[0, 0], [0.5, 0.5], [1, 1]]", "enclose nothing"),
        (ZONE + "picture = [[0, 0], [90, 0], [90, 90]]", "add size = [width, height]"),
        (ZONE + "picture = [[0, 0], [0.001, 0], [0, 0.001]]", "too small"),
        (ZONE + SHAPE + "size = [16, 9]", "[[zones]] 1 size: 16x9 has another aspect ratio"),
        (ZONE + SHAPE + ZONE + "pictur = 1", "[[zones]] 2 unknown key 'pictur': did you mean 'picture'?"),
        (2 * (ZONE + SHAPE), "two zones are called 'a'"),
        (ZONE.replace("forbidden", "loitering") + SHAPE, "needs seconds"),
        (ZONE.replace("forbidden", "forbiden") + SHAPE, 'choose "ignore", "forbidden" or "loitering"'),
        ("[privacy]\n" + SHAPE, "needs double brackets"),
        ("[[privcy]]\n" + SHAPE, "unknown table 'privcy': did you mean 'privacy'?"),
        ('[schedule]\narmed = ["mon-fry"]', "'fry' is not one of mon"),
        ('[schedule]\narmed = ["18:00-25:00"]', "times run from"),
        ('[schedule]\narmed = ["6pm"]', "write days, times or both"),
        ('[schedule]\ntimezone = "Europe"', "no time zone is called 'Europe'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        Pipeline(GEOMETRY, load_config(tmp_path / "c.toml"), None)


def test_the_manuals_example_loads(tmp_path):
    page = (Path(__file__).parents[3] / "docs/rules.md").read_text()
    (tmp_path / "c.toml").write_text("".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)))
    config = load_config(tmp_path / "c.toml")
    assert config.zones and config.privacy and config.schedule.armed


def test_a_polygon_holds_the_pixels_that_opencv_finds_inside():
    corners = ((10, 5), (320, 31), (150, 120), (301, 240), (0, 200))
    pixels = pixels_of(PrivacySettings(picture=corners, size=(320, 240)), GEOMETRY, "")
    contour = np.array(corners, np.float32)
    depth = np.array(
        [[cv2.pointPolygonTest(contour, (x + 0.5, y + 0.5), True) for x in range(320)] for y in range(240)]
    )
    assert pixels[depth > 0.01].all() and not pixels[depth < -0.01].any()
