"""As much of libcamera's Python module as the real picamera2 needs. The modes are real, the pictures are not."""

import os
import threading
import time
from collections import deque, namedtuple
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

Mode = namedtuple("Mode", "size view fps")  # view: the part of the sensor that is read
SENSORS = {
    "imx219": [
        Mode((640, 480), (1000, 752, 1280, 960), 206.65),
        Mode((1640, 1232), (0, 0, 3280, 2464), 41.85),
        Mode((1920, 1080), (680, 692, 1920, 1080), 47.57),
        Mode((3280, 2464), (0, 0, 3280, 2464), 21.19),
    ],
    "imx708": [
        Mode((1536, 864), (768, 432, 3072, 1728), 120.13),
        Mode((2304, 1296), (0, 0, 4608, 2592), 56.03),
        Mode((4608, 2592), (0, 0, 4608, 2592), 14.35),
    ],
    "made-up": [Mode((600, 400), (900, 600, 1200, 800), 90), Mode((3000, 2000), (0, 0, 3000, 2000), 8)],
}
PADDING = 255
Id = namedtuple("Id", "name type", defaults=[None])
Limits = namedtuple("Limits", "min max default", defaults=[None])
controls, properties, ControlType, Orientation, StreamRole, FrameMetadata, CameraConfiguration = (
    MagicMock() for _ in range(7)
)
PixelFormat = str
SensorConfiguration = SimpleNamespace


def __getattr__(name):
    if name == "_libcamera":
        return SimpleNamespace(ColorSpace=ColorSpace, Transform=Transform)
    raise AttributeError(name)


@dataclass
class Size:
    width: int
    height: int


@dataclass
class Rectangle:
    x: int
    y: int
    width: int
    height: int


class Transform:
    def __init__(self, other=None, hflip=0, vflip=0, transpose=0):
        vars(self).update(vars(other) if other else {"hflip": hflip, "vflip": vflip, "transpose": transpose})

    def __str__(self):
        return str(vars(self))


class ColorSpace:
    YcbcrEncoding = Range = MagicMock()

    def __init__(self, name):
        self.primaries = self.transferFunction = self.ycbcrEncoding = self.range = getattr(name, "primaries", name)

    def __str__(self):
        return self.primaries


for _name in ("Sycc", "Smpte170m", "Rec709", "Raw"):
    setattr(ColorSpace, _name, staticmethod(lambda name=_name: ColorSpace(name)))


class Configuration(list):
    sensor_config = None
    at = list.__getitem__

    def validate(self):
        for stream in self:
            stream.stride = -(-stream.size.width // 128) * 128  # as on a Pi 5
            stream.frame_size = stream.stride * stream.size.height * 3 // 2


class Request:
    Status = SimpleNamespace(Complete="complete")
    status = "complete"

    def __init__(self, cookie):
        self.cookie, self.buffers, self.metadata = cookie, {}, {}
        self.add_buffer = self.buffers.__setitem__

    def reuse(self):
        self.metadata = {}


class Buffer:
    metadata = SimpleNamespace(status=FrameMetadata.Status.Success)

    def __init__(self, size):
        self.memory = np.full(size, PADDING, np.uint8)


class Allocator:
    """Stands in for picamera2's, which needs a DMA heap."""

    held = 0  # requests that are complete and not yet released

    def allocate(self, configuration, use_case):
        self.buffers = {
            stream.stream: [Buffer(stream.frame_size) for _ in range(stream.buffer_count)] for stream in configuration
        }.get

    def acquire(self, buffers):
        Allocator.held += 1

    def release(self, buffers):
        Allocator.held -= 1

    class sync:  # noqa: N801
        def __init__(self, allocator, buffer, write):
            self.buffer = buffer

        def __enter__(self):
            return self.buffer.memory

        def __exit__(self, *error):
            pass


def scene(width, height):
    """The three planes, each different from row to row and from column to column."""
    sizes = [(height, width), *[(height // 2, width // 2)] * 2]
    return [np.random.default_rng(seed).integers(16, 236, size, np.uint8) for seed, size in enumerate(sizes)]


class Camera:
    """Frames come every few milliseconds, but are stamped as if at the rate that was set."""

    def __init__(self, model, port="/base/i2c0"):
        self.id, self.modes = f"{port}/{model}", SENSORS[model]
        self.properties = {Id("Model"): model, Id("ColorFilterArrangement"): 0}
        self.has_lens = model == "imx708"
        self.mode = self.modes[0]
        self.is_acquired = self.is_running = False
        self.starts = 0
        self.exposures = float("inf")  # still to come; at 0 the cable is out
        self.lose = 0  # frames to drop before the next
        self.on_stop = lambda: None
        self._queued = deque()

    @property
    def controls(self):
        return {
            Id("FrameDurationLimits"): Limits(1e6 / self.mode.fps, 1e7),
            Id("ExposureTime"): Limits(10, 1e7, 20_000),
            Id("NoiseReductionMode"): Limits(0, 4),
            Id("ScalerCrop"): Limits(Rectangle(0, 0, 64, 64), Rectangle(*self.mode.view)),
        } | ({Id("LensPosition"): Limits(0, 15, 1)} if self.has_lens else {})

    def acquire(self):
        if self.is_acquired:
            raise RuntimeError("Failed to acquire camera: Device or resource busy")
        self.is_acquired = True

    def release(self):
        self.is_acquired = False

    def generate_configuration(self, roles):
        formats = SimpleNamespace(
            pixel_formats=["SRGGB10_CSI2P"], sizes=lambda _: [Size(*mode.size) for mode in self.modes]
        )
        return Configuration(SimpleNamespace(formats=formats, stream=object()) for _ in roles)

    def configure(self, configuration):
        self.main = configuration[0]
        self.mode = next(mode for mode in self.modes if Size(*mode.size) == configuration.sensor_config.output_size)

    create_request = Request

    def queue_request(self, request):
        self._queued.append(request)

    def start(self, settings):
        self.settings = {key.name: value for key, value in settings.items()}
        self.starts += 1
        self.is_running = True
        self._sensor = threading.Thread(target=self._expose, daemon=True)
        self._sensor.start()

    def stop(self):
        self.is_running = False
        self._sensor.join()
        self._queued.clear()
        self.on_stop()

    def _expose(self):
        stamp_ns, period_ns = time.monotonic_ns(), 1000 * self.settings["FrameDurationLimits"][0]
        planes = scene(self.main.size.width, self.main.size.height)
        padded = [
            np.pad(plane, ((0, 0), (0, self.main.stride // part - plane.shape[1])), constant_values=PADDING)
            for plane, part in zip(planes, (1, 2, 2), strict=True)
        ]
        while self.is_running:
            time.sleep(0.005)
            if self.exposures > 0 and self._queued:
                self.exposures -= 1
                stamp_ns, self.lose = stamp_ns + period_ns * (1 + self.lose), 0
                request = self._queued.popleft()
                request.buffers[self.main.stream].memory[:] = np.concatenate(padded, axis=None)
                request.metadata = {Id("SensorTimestamp"): stamp_ns}
                MANAGER.complete(request)


class CameraManager:
    def __init__(self):
        self.cameras, self._ready, self._lock = [], [], threading.Lock()
        self.event_fd = os.eventfd(0, os.EFD_NONBLOCK)

    @staticmethod
    def singleton():
        return MANAGER

    def complete(self, request):
        with self._lock:
            self._ready.append(request)
            os.eventfd_write(self.event_fd, 1)

    def get_ready_requests(self):
        with self._lock:
            ready, self._ready = self._ready, []
            if ready:
                os.eventfd_read(self.event_fd)
        return ready


MANAGER = CameraManager()
