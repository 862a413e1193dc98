"""The real picamera2, over a fake libcamera."""

import sys
import threading
from contextlib import ExitStack, closing
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pytest

from lotwatch_edge.camera_settings import CameraSettings
from lotwatch_edge.equipment import open_source
from lotwatch_hw.errors import FailureError, InputError, StuckError
from lotwatch_hw.live import LiveSource
from lotwatch_hw.picamera import pi_camera
from tests.conftest import require
from tests.hw import fake_libcamera
from tests.hw.fake_libcamera import MANAGER, Allocator, Camera, scene
from tests.hw.waiting import BRISK, frames, held, rising, until

pytestmark = pytest.mark.filterwarnings("ignore:setDaemon")
UNUSED = ["kms", "pykms", "prctl", "pidng", "pidng.core", "pidng.camdefs", "piexif", "simplejpeg", "PIL", "videodev2"]


@pytest.fixture(scope="module", autouse=True)
def picamera2():
    require(find_spec("picamera2"), "picamera2: pip install --no-deps picamera2")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "libcamera", fake_libcamera)
        for name in UNUSED:
            patch.setitem(sys.modules, name, MagicMock())
        sys.modules["videodev2"].__all__ = []
        with pytest.MonkeyPatch.context() as importing:
            importing.setattr("os.path.exists", lambda path: False)  # or it would open the machine's own cameras
            import_module("picamera2.platform")
        patch.setattr(sys.modules["picamera2.picamera2"], "DmaAllocator", Allocator)
        yield
    for name in [name for name in sys.modules if name.split(".")[0] == "picamera2"]:
        del sys.modules[name]


@pytest.fixture
def fit():
    def fit(model="imx219", **options):
        MANAGER.cameras.append(Camera(model, **options))
        return MANAGER.cameras[-1]

    yield fit
    MANAGER.cameras.clear()
    assert Allocator.held == 0


@pytest.fixture
def watch(fit):
    """Opens the camera as the service does, or with other time-outs."""
    with ExitStack() as stack:

        def watch(patience=None, **settings):
            if patience:
                source = LiveSource("picamera2", partial(pi_camera, 0, None, 10, 10), 10, patience=patience)
            else:
                source = open_source(CameraSettings(**settings), Path("camera.toml"))
            source.start()
            return stack.enter_context(closing(source))

        yield watch


@pytest.mark.parametrize(
    ("model", "settings", "mode", "size", "fps"),
    [
        ("imx219", {}, (1640, 1232), (384, 288), 10),
        ("imx219", {"size": (640, 480), "fps": 60}, (1640, 1232), (640, 480), 41.85),
        ("imx219", {"size": (1920, 1440)}, (3280, 2464), (1920, 1440), 10),
        ("imx708", {}, (2304, 1296), (440, 248), 10),
        ("imx708", {"size": (384, 288)}, (2304, 1296), (384, 216), 10),
        ("made-up", {}, (3000, 2000), (408, 272), 8),
    ],
)
def test_the_whole_view_is_seen_whatever_is_asked_for(fit, watch, model, settings, mode, size, fps):
    camera = fit(model)
    source = watch(**settings)
    assert (camera.mode.size, source.geometry.source, source.fps) == (mode, size, fps)
    assert camera.settings["FrameDurationLimits"] == (round(1e6 / fps),) * 2
    assert str(camera.main.color_space) == "Smpte170m"
    assert frames(source, 1)[0].luma.shape[::-1] == source.geometry.analysis


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_padding_is_cut_off_and_the_picture_turned_upright(fit, watch, rotation):
    camera = fit("imx708")
    first = frames(watch(rotation=rotation), 10)[0]
    assert camera.main.stride == 512
    upright = [np.rot90(plane, -rotation // 90) for plane in scene(440, 248)]
    assert np.array_equal(first.luma, upright[0])
    assert np.array_equal(first.yuv.ravel(), np.concatenate(upright, axis=None))
    assert first.yuv.flags.c_contiguous


def test_the_index_counts_ribbon_cameras_and_a_lens_is_focused(fit, watch):
    cameras = [fit(port="/usb0"), fit("imx708", port="/base/i2c0"), fit(port="/base/i2c1")]
    watch(index=1, focus_metres=20)
    assert [camera.starts for camera in cameras] == [0, 1, 0]
    assert cameras[1].settings["LensPosition"] == 0.05


def test_times_are_the_sensors_and_gaps_count_as_dropped(fit, watch):
    camera = fit()
    camera.exposures = 1
    source = watch()
    seen = []
    for lose in (0, 0, 0, 3, 0):
        camera.lose, camera.exposures = lose, 1
        seen += frames(source, 1)
        until(lambda: not camera.exposures and Allocator.held == 0)
        seen += filter(None, [source.read(0.05)])
    assert seen[-1].number == len(seen) + source.skipped
    camera.exposures = float("inf")  # so that closing need not wait for a time-out
    assert np.diff([frame.number for frame in seen[-3:]]).tolist() == [4, 1]
    assert np.diff([frame.time for frame in seen[-3:]]) == pytest.approx([0.4, 0.1])


def test_a_pulled_cable_is_reported_and_recovered_from_without_leaks(fit, watch):
    camera = fit()
    before = held()
    source = watch(BRISK._replace(silence_s=0.3))
    seen = frames(source, 3)
    for _ in range(3):
        camera.exposures = 0
        until(lambda: "ribbon cable" in (source.fault or ""))
        camera.exposures = float("inf")
        until(lambda: source.fault is None)
        seen += frames(source, 3)
    source.close()
    assert rising(seen)
    assert camera.starts >= 4
    assert (camera.is_acquired, Allocator.held) == (False, 0)
    assert held() <= before


def test_a_clean_up_that_hangs_is_given_up_on(fit, watch):
    camera, freed = fit(), threading.Event()
    source = watch(BRISK._replace(stuck_s=2, closing_s=0.1))
    camera.on_stop, camera.exposures = freed.wait, 0
    with pytest.raises(StuckError, match="has not answered"):
        frames(source, 1000)
    assert source.fault == "picamera2: no pictures are coming"
    source.close()
    assert camera.is_acquired
    freed.set()
    until(lambda: not camera.is_acquired and "source" not in [thread.name for thread in threading.enumerate()])


def test_a_clean_up_that_fails_asks_for_a_restart(fit, watch):
    camera = fit()
    source = watch(BRISK)
    camera.on_stop, camera.exposures = MagicMock(side_effect=[RuntimeError("Failed to stop camera"), None]), 0
    with pytest.raises(StuckError, match="cannot be closed: Failed to stop"):
        frames(source, 1000)
    sys.modules["picamera2"].Picamera2._cm.cameras[0].close()  # as the end of the process would


def test_a_camera_that_is_absent_or_busy_can_be_tried_again_without_leaks(fit, watch):
    before = held()
    with pytest.raises(FailureError, match="picamera2: no camera is connected"):
        watch()
    camera = fit()
    with pytest.raises(FailureError, match="no camera with index 1; found imx219"):
        watch(index=1)
    camera.acquire()
    for _ in range(5):
        with pytest.raises(FailureError, match="in use by another program"):
            watch()
    camera.release()
    camera.exposures = 0
    with pytest.raises(FailureError, match="ribbon cable"):
        watch(BRISK)
    until(lambda: held() <= before)
    camera.exposures = float("inf")
    assert frames(watch(), 1)[0].time == 0


def test_a_missing_package_is_a_bad_set_up(watch, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(InputError, match=r"camera.toml: \[camera\] source: picamera2: .*apt install python3-picamera2"):
        watch()
