import numpy as np
import pytest

from lotwatch_edge.config import Config, load_config
from lotwatch_edge.metres import GroundPlane, GroundSettings
from lotwatch_edge.sightings import PICTURE, SIGHTING
from lotwatch_hw.errors import InputError
from lotwatch_hw.frames import Size
from lotwatch_hw.recording import Recording
from lotwatch_tools.replay.run import replay_recording
from lotwatch_tools.simulator.export import export
from lotwatch_tools.simulator.simulation import Simulation

PICTURE_POINTS = [[0.1, 0.9], [0.9, 0.9], [0.7, 0.4], [0.3, 0.4]]
METRES = [[0, 0], [10, 0], [10, 20], [0, 20]]


def standing_at(pixels, source):
    sightings = np.zeros(len(pixels), SIGHTING)
    sightings["x"], sightings["top"] = np.rint(np.transpose(pixels) * PICTURE / source.width)
    return sightings


def feet(truth):
    """Of rows of a gt.txt."""
    return truth[:, 2:4] + truth[:, 4:6] * (0.5, 1)


@pytest.mark.parametrize("origin", [(0, 0), (512_000, 5_700_000)])
@pytest.mark.parametrize("source", [Size(320, 240), Size(1280, 960)])
def test_four_points_give_the_whole_ground_at_any_resolution(source, origin):
    camera = Simulation(1).layout.camera
    corners = np.multiply(PICTURE_POINTS, camera.size)
    settings = GroundSettings(corners.tolist(), (camera.ground_at(corners) + origin).tolist(), camera.size)
    pixels = np.random.default_rng(0).uniform((0, 60), camera.size, (100, 2))
    found = GroundPlane(settings, source).under(standing_at(pixels, camera.size))
    assert np.abs(found - origin - camera.ground_at(pixels)).max() < 0.01


def test_the_sky_has_no_position():
    source = Size(100, 100)
    plane = GroundPlane(GroundSettings([[0.1, 0.9], [0.9, 0.9], [0.6, 0.5], [0.4, 0.5]], METRES), source)
    assert np.isnan(plane.under(standing_at([(50, 10), (50, 60)], source))).tolist() == [[True, True], [False, False]]


def test_replay_measures_a_simulated_walk(tmp_path):
    scene = Simulation(16)
    scene.script.walk(scene.layout.aisles[0].ends(), speed=1.4)
    export(scene, tmp_path)
    metres = scene.layout.camera.ground_at(np.multiply(PICTURE_POINTS, scene.geometry.source))
    config = Config(ground=GroundSettings(PICTURE_POINTS, metres.tolist()))
    replay_recording(Recording(tmp_path / "video.mp4"), tmp_path / "out", config, None, masks=False, annotate=False)
    truth = {int(row[0]): row[7:9] for row in np.loadtxt(tmp_path / "gt.txt", delimiter=",")}
    rows = np.genfromtxt(tmp_path / "out/tracks.csv", delimiter=",", names=True)
    errors = [np.hypot(*truth[row["frame"]] - (row["ground_x"], row["ground_y"])) for row in rows[20:-20]]
    assert len(errors) > 20 and np.median(errors) < 0.3
    assert np.nanmedian(rows["speed"]) == pytest.approx(1.4, abs=0.15)


def test_four_surveyed_points_place_the_rest_of_a_real_scene(data):
    truth, source = np.loadtxt(data / "pets09-s2l1/gt.txt", delimiter=","), Size(768, 576)
    truth = truth[(truth[:, 6] == 1) & (feet(truth) < source).all(axis=1) & (truth[:, 2] > 0)]
    corners = truth[
        [np.hypot(*(feet(truth) - near).T).argmin() for near in ((50, 500), (750, 500), (750, 200), (50, 200))]
    ]
    plane = GroundPlane(GroundSettings(feet(corners).tolist(), corners[:, 7:9].tolist(), source), source)
    errors = np.hypot(*(plane.under(standing_at(feet(truth), source)) - truth[:, 7:9]).T)
    assert np.median(errors) < 0.3


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"picture": PICTURE_POINTS[:3]}, "picture needs 4 points, each .x, y., and has 3"),
        ({"metres": [*METRES, [5, 5]]}, "metres needs 4 points"),
        ({"metres": [[0, 0], [10, 0], [20, 0.01], [0, 20]]}, "metres points 1, 2 and 3 lie on one line"),
        ({"picture": [*PICTURE_POINTS[:3], PICTURE_POINTS[0]]}, "picture points 1, 2 and 4 lie on one line"),
        ({"metres": [METRES[index] for index in (0, 1, 3, 2)]}, "crossed"),
        ({"picture": [[30, 200], [300, 200], [200, 90], [90, 90]]}, "point 1 lies outside the picture.*add size"),
        ({"metres": [[0, 0, 0]] * 4}, "metres.0.: expected a list of length 2"),
        ({"metres": "[[0, 0], [10, 0], [10, 20], [0, nan]]"}, "metres.3..1.: expected a number"),
        ({"metres": None}, "needs the key metres"),
        ({"meters": METRES}, "did you mean 'metres'"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, changes, cause):
    table = {"picture": PICTURE_POINTS, "metres": METRES} | changes
    (tmp_path / "c.toml").write_text("[ground]\n" + "".join(f"{k} = {v}\n" for k, v in table.items() if v))
    with pytest.raises(InputError, match=rf"c.toml: \[ground\].*{cause}"):
        load_config(tmp_path / "c.toml")


def test_pixels_of_another_shape_of_picture_are_refused():
    with pytest.raises(InputError, match="aspect ratio"):
        GroundPlane(GroundSettings(PICTURE_POINTS, METRES, (16, 9)), Size(320, 240))
