"""The output folder. A run's files replace the last run's together, and no other file is touched."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from lotwatch_edge.files import claimed_folder
from lotwatch_hw.errors import InputError

VERSION = 1
TRACKS, SCORES, ALARMS = "tracks.csv", "scores.csv", "alarms.jsonl"
ANNOTATED, MASKS, SUMMARY = "annotated.mp4", "masks", "replay.json"


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """What a run read and wrote. The next run learns from it which files are its to remove."""

    version: int = VERSION
    frames: int
    last_frame: int
    seconds: float
    tracks: int
    alarms: int
    damaged: bool
    masks: bool
    annotated: bool


def mask_path(folder: Path, frame_number: int) -> Path:
    return folder / MASKS / f"{frame_number:06d}.png"


@contextmanager
def replacing_outputs(out: Path, video: Path, *, masks: bool, annotated: bool) -> Iterator[Path]:
    """A hidden folder to fill, whose files move into `out` if the block ends well."""
    draft = out / ".replay.part"
    written = [out / name for name in (SUMMARY, TRACKS, SCORES, ALARMS, *[ANNOTATED] * annotated)]
    made = [folder for folder in (out, *out.parents) if not folder.exists()]
    try:
        with claimed_folder(out), ExitStack() as cleanup:
            stale = _earlier_files(out)
            _check_nothing_is_lost(out, video, stale, written, masks)
            shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
            cleanup.callback(shutil.rmtree, draft, ignore_errors=True)
            (draft / MASKS).mkdir(parents=True)
            yield draft
            for file in set(stale) - set(written):
                file.unlink()
            for file in written:
                (draft / file.name).replace(file)
            if masks:
                (out / MASKS).mkdir(exist_ok=True)
                for mask in (draft / MASKS).iterdir():
                    mask.replace(out / MASKS / mask.name)
            elif any(file.parent == out / MASKS for file in stale):
                made.insert(0, out / MASKS)
    finally:
        for folder in made:
            with suppress(OSError):  # it goes only if it is empty
                folder.rmdir()


def _numbered_masks(out: Path) -> list[Path]:
    return [file for file in (out / MASKS).glob("*.png") if file.stem.isdecimal() and len(file.stem) >= 6]


def _earlier_files(out: Path) -> list[Path]:
    """Those that an earlier run says it wrote."""
    path = out / SUMMARY
    if not path.is_file():
        return []
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if isinstance(fields.get("version"), int) and fields["version"] > VERSION:
            raise InputError(f"{path}: written by a newer Lotwatch; upgrade, or choose another --out")
        earlier = msgspec.convert(fields, Summary)
    except msgspec.DecodeError as error:
        raise _foreign(path) from error
    files = [file for file in _numbered_masks(out) if earlier.masks and int(file.stem) <= earlier.last_frame]
    names = (SUMMARY, TRACKS, SCORES, ALARMS, *[ANNOTATED] * earlier.annotated)
    return files + [out / name for name in names if (out / name).is_file()]


def _check_nothing_is_lost(out: Path, video: Path, stale: list[Path], written: list[Path], masks: bool) -> None:
    replaced = {file.relative_to(out).parts[0] for file in (*stale, *written)}
    if any((out / name).exists() and video.samefile(out / name) for name in replaced):
        raise InputError(f"{video}: replay's output would replace it; choose another --out")
    for file in written:
        if file.exists() and file not in stale:
            raise _foreign(file)
    if masks and ((out / MASKS).is_file() or set(_numbered_masks(out)) - set(stale)):
        raise _foreign(out / MASKS)


def _foreign(path: Path) -> InputError:
    return InputError(f"{path}: not written by replay, and would be overwritten; choose another --out")
