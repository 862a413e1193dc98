"""Folders of footage or tracks with ground truth."""

from pathlib import Path
from typing import NamedTuple

from lotwatch_hw.errors import InputError


class Scene(NamedTuple):
    name: str
    video: Path
    masks: dict[int, Path]  # by frame number
    boxes: Path | None
    walks: Path | None
    training: Path | None  # footage or tracks of the same view


class LabelledTracks(NamedTuple):
    name: str
    training: Path
    test: Path
    labels: Path


class UnlabelledTracks(NamedTuple):
    name: str
    tracks: Path


class LabelledFrames(NamedTuple):
    name: str
    test: Path
    labels: Path
    training: Path | None


AnyScene = Scene | LabelledFrames | LabelledTracks | UnlabelledTracks


def find_scenes(folder: Path) -> list[AnyScene]:
    """The folder itself if it is a scene, or else those of its subfolders that are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    own = _scene(folder)
    scenes = [own] if own else [scene for inner in sorted(folder.iterdir()) if (scene := _scene(inner))]
    if not scenes:
        raise InputError(
            f"{folder}: neither it nor a subfolder has a video.* beside masks/000001.png or gt.txt; "
            "or abnormal.csv and test/; or train.csv, test.csv and labels.csv; or a tracks.csv alone"
        )
    return scenes


def _scene(folder: Path) -> AnyScene | None:
    name, videos = folder.resolve().name, sorted(folder.glob("video.*"))
    if (labels := _first(folder, "abnormal.csv")) and (folder / "test").is_dir():
        return LabelledFrames(name, folder / "test", labels, _first(folder, "train"))
    if not videos:
        return _track_scene(name, folder)
    masks = {int(file.stem): file for file in folder.glob("masks/*.png") if file.stem.isdecimal()}
    boxes = _first(folder, "gt.txt")
    if not (masks or boxes):
        return None
    if len(videos) > 1:
        raise InputError(f"{folder}: has both {videos[0].name} and {videos[1].name}; keep one")
    return Scene(name, videos[0], masks, boxes, _first(folder, "walks.csv"), _first(folder, "train", "train.csv"))


def _track_scene(name: str, folder: Path) -> LabelledTracks | UnlabelledTracks | None:
    training, test, labels = (_first(folder, f"{part}.csv") for part in ("train", "test", "labels"))
    if training and test and labels:
        return LabelledTracks(name, training, test, labels)
    # Beside labels, the tracks cannot all be taken for normal; beside scores, they are the output of `replay`.
    if (tracks := _first(folder, "tracks.csv")) and not _first(folder, "labels.csv", "walks.csv", "scores.csv"):
        return UnlabelledTracks(name, tracks)
    return None


def _first(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)
