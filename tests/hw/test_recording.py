import os
import wave
from pathlib import Path

import cv2
import numpy as np
import pytest

from lotwatch_hw.errors import InputError
from lotwatch_hw.recording import Recording
from tests.videos import walker, write_video

FORMATS = {
    "mp4": {"container_options": {"movflags": "faststart"}},
    "mkv": {},
    "ts": {},
    "h264": {},
    "avi": {"codec": "mpeg4"},
    "h264.avi": {},
    "y4m": {"codec": "rawvideo"},
    "webm": {"codec": "libvpx"},
}


def noise(count, width=96, height=64):
    return np.random.default_rng(1).integers(0, 256, (count, height, width, 1), np.uint8).repeat(3, axis=3)


def bgr(frame):
    return cv2.cvtColor(frame.yuv, cv2.COLOR_YUV2BGR_I420).astype(int)


def quadrants(width, height):
    colours = np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (10, 10, 10)]], np.uint8)
    return cv2.resize(colours, (width, height), interpolation=cv2.INTER_NEAREST)


def corners(picture):
    return picture[np.ix_([6, -7], [6, -7])].astype(int)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_frame_of_a_sound_file_comes_at_its_time(tmp_path, suffix):
    recording = Recording(write_video(tmp_path / f"a.{suffix}", walker(20), fps=8, **FORMATS[suffix]))
    frames = list(recording)
    assert [frame.number for frame in frames] == list(range(1, 21))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(20) / 8)
    assert (recording.fps, recording.geometry.source, recording.damage) == (8, (160, 120), None)
    assert all(frame.yuv.shape == (180, 160) and frame.yuv.flags.c_contiguous for frame in frames)
    assert frames[0].luma.min() > 100 > frames[-1].luma.min()


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_rate_and_a_late_start_unless_fps_overrides(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", walker(5), stamps_ms=[5000, 5100, 5150, 7000, 7100])
    recording = Recording(path)
    assert [frame.time for frame in recording] == pytest.approx([0, 0.1, 0.15, 2, 2.1])
    assert recording.damage is None
    assert [frame.time for frame in Recording(path, fps=4)] == [0, 0.25, 0.5, 0.75, 1]


def test_joined_files_change_size_and_restart_the_clock(tmp_path):
    parts = [write_video(tmp_path / f"{side}.ts", [quadrants(side * 4, side * 3)] * 20) for side in (40, 80)]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = list(Recording(tmp_path / "both.ts"))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 10)
    assert corners(bgr(frames[-1])) == pytest.approx(corners(bgr(frames[0])), abs=4)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "size"),
    [
        ("odd.mkv", "ffv1", "yuv420p", (161, 119)),
        ("deep.mkv", "ffv1", "yuv444p10le", (160, 120)),
        ("rgb.avi", "rawvideo", "bgr24", (160, 120)),
        ("full-range.avi", "mjpeg", "yuvj420p", (160, 120)),
        ("full-range-large.avi", "mjpeg", "yuvj420p", (1280, 720)),
        ("large.y4m", "rawvideo", "yuv420p", (1920, 1080)),
    ],
)
def test_colours_survive_every_pixel_format(tmp_path, name, codec, pixels, size):
    recording = Recording(write_video(tmp_path / name, [quadrants(*size)] * 2, codec, pixels))
    assert recording.geometry.source == size
    picture = bgr(next(iter(recording)))
    assert picture.shape[1::-1] == recording.geometry.analysis
    assert corners(picture) == pytest.approx(corners(quadrants(*size)), abs=5)


@pytest.mark.parametrize("tag", ["Cmono", "C420jpeg XCOLORRANGE=FULL"])
@pytest.mark.parametrize("size", [(64, 48), (768, 576)])
def test_grey_and_full_range_become_limited_range(tmp_path, tag, size):
    luma = np.zeros(size[::-1], np.uint8)
    luma[:, size[0] // 2 :] = 255
    frame = b"FRAME\n" + luma.tobytes() + (b"" if tag == "Cmono" else b"\x80" * (luma.size // 2))
    (tmp_path / "a.y4m").write_bytes(f"YUV4MPEG2 W{size[0]} H{size[1]} F10:1 {tag}\n".encode() + frame * 2)
    first = next(iter(Recording(tmp_path / "a.y4m")))
    assert (first.luma.min(), first.luma.max()) == (16, 235)
    assert (first.yuv[len(first.luma) :] == 128).all()


@pytest.mark.parametrize("size", [(640, 480), (768, 576), (1920, 1080)])
def test_shrinking_averages_noise_away(tmp_path, size):
    recording = Recording(write_video(tmp_path / "a.y4m", noise(2, *size), "rawvideo"))
    ideal = cv2.resize(noise(1, *size)[0], recording.geometry.analysis, interpolation=cv2.INTER_AREA)
    assert next(iter(recording)).luma.std() <= 1.05 * ideal.std() * 219 / 255


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_phone_footage_is_turned_upright(tmp_path, turns, mirrored):
    picture = quadrants(96, 64)
    path = write_video(
        tmp_path / "a.mp4",
        [picture] * 2,
        prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirrored),
    )
    shown = np.rot90(picture, turns)[:, :: -1 if mirrored else 1]
    recording = Recording(path)
    assert recording.geometry.source == shown.shape[1::-1]
    assert corners(bgr(next(iter(recording)))) == pytest.approx(corners(shown), abs=5)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "y4m", "webm"])
def test_a_cut_off_file_is_read_as_far_as_it_goes(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", noise(60), **FORMATS[suffix])
    os.truncate(path, path.stat().st_size * 2 // 3)
    recording = Recording(path)
    assert 10 < len(list(recording)) < 50
    assert recording.damage.startswith(f"{path} is damaged: ")


@pytest.mark.parametrize("suffix", ["mp4", "ts", "avi"])
def test_reading_goes_on_after_damage(tmp_path, suffix):
    path = write_video(tmp_path / f"a.{suffix}", noise(60), **FORMATS[suffix])
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(path.stat().st_size // 20))
    recording = Recording(path)
    assert len(list(recording)) > 45
    assert "damaged" in recording.damage


def test_real_damage_is_reported_and_real_sound_files_are_not(data):
    damaged = Recording(data / "unlabelled/virat-carpark.mp4")
    assert len(list(damaged)) == 117
    assert damaged.damage.endswith("first near frame 1")
    for name, count in (("unlabelled/cars-exposure-swing.mp4", 377), ("ucsd-ped1/test/01.avi", 200)):
        sound = Recording(data / name)
        assert (len(list(sound)), sound.damage) == (count, None)


def test_a_folder_is_read_in_natural_order_without_its_strays(tmp_path):
    for number, suffix in zip((1, 2, 10, 11, 100), ("png", "JPG", "bmp", "tif", "png"), strict=True):
        cv2.imwrite(str(tmp_path / f"Frame {number}.{suffix}"), np.full((48, 64, 3), 2 * number, np.uint8))
    cv2.imwrite(str(tmp_path / "cover.jpg"), noise(1)[0])
    for stray in ("notes1.txt", "._Frame 1.png", "Thumbs.db"):
        (tmp_path / stray).write_text("stray")
    (tmp_path / "3.png").mkdir()
    recording = Recording(tmp_path)
    frames = list(recording)
    assert [bgr(frame).mean() for frame in frames] == pytest.approx([2, 4, 20, 22, 200], abs=1)
    assert (frames[-1].time, recording.damage) == (0.4, None)
    assert list(Recording(tmp_path, fps=2))[-1].time == 2


def test_a_broken_picture_in_a_folder_keeps_its_number(tmp_path):
    for number, picture in enumerate(walker(4), 1):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    os.truncate(tmp_path / "3.png", 0)
    recording = Recording(tmp_path)
    assert [(frame.number, frame.time) for frame in recording] == [(1, 0), (2, 0.1), (4, 0.3)]
    assert recording.damage.endswith("1 of its pictures could not be decoded, starting with 3.png")


@pytest.mark.parametrize("name", ["pipe:0", "concat:a|b", "12:30 %03d é.mp4", "-", os.fsdecode(b"caf\xe9.mp4")])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "a.mp4", walker(3)).rename(name)
    assert len(list(Recording(Path(name)))) == 3


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = write_video(tmp_path / "a.avi", walker(3), "mpeg4")
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    assert len(list(Recording(path))) == 3


def write_sound(path):
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))


def write_unfinished(path):
    os.truncate(write_video(path, noise(20)), 10_000)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("missing.mp4", lambda path: None, "No such file"),
        ("empty.mp4", Path.touch, "empty"),
        ("text.mp4", lambda path: path.write_text("track,time\n" * 500), "not a video"),
        ("text.txt", lambda path: path.write_text("track,time\n" * 5000), "not a video"),
        ("text.png", lambda path: path.write_text("track,time\n" * 500), "not a video"),
        ("sound.wav", write_sound, "sound but no video"),
        ("one.jpg", lambda path: cv2.imwrite(str(path), noise(1)[0]), "a single picture"),
        ("unfinished.mp4", write_unfinished, "no readable index"),
        ("folder", Path.mkdir, "no pictures"),
        ("fifo", os.mkfifo, "not a file"),
        ("tiny.mp4", lambda path: write_video(path, noise(2, 16, 16)), "16x16"),
        ("wide.y4m", lambda path: write_video(path, noise(2, 8200, 32), "rawvideo"), "8200x32"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tmp_path, capfd, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        Recording(tmp_path / name)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("fps", [0, -1, 1000, float("nan")])
def test_an_impossible_rate_is_refused(tmp_path, fps):
    with pytest.raises(InputError, match="--fps must be"):
        Recording(tmp_path, fps)
