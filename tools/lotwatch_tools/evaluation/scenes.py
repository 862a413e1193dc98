"""Folders of footage with ground truth."""

from pathlib import Path
from typing import NamedTuple

from lotwatch_hw.errors import InputError


class Scene(NamedTuple):
    name: str
    video: Path
    masks: dict[int, Path]  # by frame number
    boxes: Path | None


def find_scenes(folder: Path) -> list[Scene]:
    """The folder itself if it is a scene, or else those of its subfolders that are."""
    if not folder.is_dir():
        raise InputError(f"{folder}: not a folder")
    own = _scene(folder)
    scenes = [own] if own else [scene for inner in sorted(folder.iterdir()) if (scene := _scene(inner))]
    if not scenes:
        raise InputError(f"{folder}: neither it nor a subfolder has a video.* beside masks/000001.png or gt.txt")
    return scenes


def _scene(folder: Path) -> Scene | None:
    videos = sorted(folder.glob("video.*"))
    masks = {int(file.stem): file for file in folder.glob("masks/*.png") if file.stem.isdecimal()}
    boxes = folder / "gt.txt"
    if not videos or not (masks or boxes.is_file()):
        return None
    if len(videos) > 1:
        raise InputError(f"{folder}: has both {videos[0].name} and {videos[1].name}; keep one")
    return Scene(folder.resolve().name, videos[0], masks, boxes if boxes.is_file() else None)
