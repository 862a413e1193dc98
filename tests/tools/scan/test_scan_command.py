import csv
import json
import shutil

import av
import cv2
import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from lotwatch_hw.errors import InputError
from lotwatch_tools.scan import pictures, report
from lotwatch_tools.scan.archive import Archive, Choices
from lotwatch_tools.scan.run import scan_archive
from tests.conftest import require
from tests.tools.scan.crowds import RUNNER_TOP, SIDE, crowd
from tests.videos import walker, write_video

NAME = '<b>north, "1".mp4'
PAPER = Choices(paper=True)


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("archive") / NAME, crowd(100, range(50, 80)), fps=20)


@pytest.fixture(scope="module")
def out(video, lotwatch, tmp_path_factory):
    out = tmp_path_factory.mktemp("scan") / "out"
    assert not lotwatch("scan", video.parent, "--paper", "--out", out).stderr
    return out


@pytest.fixture
def still(tmp_path):
    return write_video(tmp_path / "still.mp4", walker(5))


def test_every_frame_has_a_row_and_the_runners_are_abnormal(out):
    frames = rows(out / "frames.csv")
    assert list(frames[0])[:4] == ["video", "frame", "abnormal", "score"]
    assert [(row["video"], int(row["frame"])) for row in frames] == [(NAME, number) for number in range(1, 101)]
    abnormal = {int(row["frame"]) for row in frames if row["abnormal"] == "1"}
    assert set(range(55, 75)) <= abnormal <= set(range(35, 95))
    (event,) = rows(out / "events.csv")
    assert (event["video"], int(event["first"]), int(event["last"])) == (NAME, min(abnormal), max(abnormal))
    assert float(event["start"]) == (min(abnormal) - 1) / 20


def test_the_clip_marks_the_runner_and_not_the_walkers(out):
    with av.open(out / rows(out / "events.csv")[0]["clip"]) as clip:
        shown = np.array([frame.to_ndarray(format="rgb24") for frame in clip.decode()], int)
    assert 15 <= len(shown) <= 16
    _, marked_rows, _ = np.nonzero(shown[..., 0] - shown[..., 1] > 80)
    assert len(marked_rows) > 200
    assert np.mean(np.abs(marked_rows - RUNNER_TOP - SIDE / 2) < SIDE) > 0.95


def test_the_report_plays_its_clips_in_a_browser(out):
    require(shutil.which("chromium"), "Chromium")
    with sync_playwright() as playwright:
        page, complaints = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((out / "report.html").as_uri())
        expect(page.locator("h2")).to_have_text(NAME)
        page.locator(".timeline a").click()
        assert page.locator(":target video").evaluate("video => video.play().then(() => video.videoWidth)") == 160
    assert not complaints


def test_pictures_that_were_not_kept_are_decoded_again_to_the_same_clip(video, out, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MOST_KEPT", 10)
    monkeypatch.setattr(report, "MOST_SHOWN", 0)
    scan_archive(Archive.find([video]), PAPER, tmp_path)
    assert contents(tmp_path / "clips") == contents(out / "clips")
    page = (tmp_path / "report.html").read_text()
    assert "<video" not in page
    assert "lists them all" in page


def test_a_run_replaces_the_last_ones_files_and_no_others(out, still, tmp_path):
    again = shutil.copytree(out, tmp_path / "again")
    (again / "clips/mine.mp4").write_text("mine")
    scan_archive(Archive.find([still]), PAPER, again)
    assert set(contents(again)) == {"clips/mine.mp4", "events.csv", "frames.csv", "report.html", "scan.json"}
    assert "Nothing unusual" in (again / "report.html").read_text()


def test_a_failed_run_leaves_the_last_one_as_it_was(out, still, tmp_path):
    again, archive = shutil.copytree(out, tmp_path / "again"), Archive.find([still])
    still.write_text("no longer a video")
    with pytest.raises(InputError, match="not a video"):
        scan_archive(archive, PAPER, again)
    with pytest.raises(InputError, match="would replace it"):
        scan_archive(Archive.find([again / "clips/event-0001.mp4"]), PAPER, again)
    assert contents(again) == contents(out)


@pytest.mark.parametrize("name", ["frames.csv", "scan.json", "clips/event-0007.mp4"])
def test_files_that_scan_did_not_write_are_not_overwritten(name, still, tmp_path):
    (tmp_path / "out/clips").mkdir(parents=True)
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(InputError, match="not written by scan"):
        scan_archive(Archive.find([still]), PAPER, tmp_path / "out")
    assert contents(tmp_path / "out") == {name: b"mine"}


def test_unreadable_frames_keep_their_rows_and_names_stay_distinct_and_text(tmp_path):
    folders = [tmp_path / day / "=yard" for day in ("monday", "tuesday")]
    for folder in folders:
        folder.mkdir(parents=True)
        for number, picture in enumerate(walker(4), 1):
            cv2.imwrite(str(folder / f"{number}.png"), picture)
    (folders[0] / "2.png").write_text("torn")
    summary = scan_archive(Archive.find(folders, 4), PAPER, tmp_path / "out")
    assert [(row["folder"], row["video"], float(row["time"])) for row in rows(tmp_path / "out/frames.csv")] == [
        (day, "'=yard", time) for day in ("monday", "tuesday") for time in (0, 0.25, 0.5, 0.75)
    ]
    assert "2.png" in summary.warnings[0]


def test_only_the_published_method_takes_pictures_of_different_shapes(still, lotwatch, tmp_path):
    wide, out = write_video(tmp_path / "wide.mp4", walker(5, 160, 90)), tmp_path / "out"
    assert "wide.mp4: 160x90 has another aspect ratio" in lotwatch("scan", still, wide, "--out", out, status=2).stderr
    assert not out.exists()
    lotwatch("scan", still, wide, "--out", out, "--paper", "--no-ambiguous", "--feature", "direction")
    summary = json.loads((out / "scan.json").read_text())
    assert (summary["frames"], summary["feature"], summary["ambiguous"]) == (10, "direction", False)
