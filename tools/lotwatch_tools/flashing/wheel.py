"""The wheel that a card carries."""

import base64
import hashlib
import io
import re
import zipfile
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from lotwatch_hw.errors import InputError

PACKAGES = ("lotwatch_edge", "lotwatch_hw", "lotwatch_tools")
INSTALLER = "lotwatch_tools/flashing/deploy/install.sh"


class Wheel(NamedTuple):
    name: str
    content: bytes

    @property
    def installer(self) -> bytes:
        return zipfile.ZipFile(io.BytesIO(self.content)).read(INSTALLER)


def read_wheel(path: Path) -> Wheel:
    if not re.fullmatch(r"lotwatch-[0-9][0-9a-z.+]*-[\w.-]+\.whl", path.name):
        raise InputError(f"{path}: --wheel must name a file like lotwatch-1.0-py3-none-any.whl")
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() or INSTALLER not in archive.namelist():
                raise zipfile.BadZipFile
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except Exception as error:  # zipfile passes on whatever its decompressors raise
        raise InputError(f"{path}: damaged, or not a Lotwatch wheel") from error
    return Wheel(path.name, path.read_bytes())


def installed_wheel() -> Wheel:
    """The running Lotwatch packed up again, which needs neither its source tree nor a network."""
    installed = distribution("lotwatch")
    info = f"lotwatch-{installed.version}.dist-info"
    members = {name: content for package in PACKAGES for name, content in _sources(Path(str(files(package)))).items()}
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        members[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in members.items()]
    members[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)  # undated, so always the same
    return Wheel(f"lotwatch-{installed.version}-py3-none-any.whl", packed.getvalue())


def _sources(folder: Path) -> dict[str, bytes]:
    """Not `rglob`, which passes over the link to deploy/ in a source tree."""
    found: dict[str, bytes] = {}
    for path in sorted(folder.iterdir()):
        if path.name != "__pycache__" and not path.name.startswith("."):
            found |= _sources(path) if path.is_dir() else {path.name: path.read_bytes()}
    return {f"{folder.name}/{name}": content for name, content in found.items()}


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
