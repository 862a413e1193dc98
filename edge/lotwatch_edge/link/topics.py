"""The topics under `lotwatch/<camera>/`, and the names that may stand in them."""

import re

ROOT = "lotwatch"

# Both become topic levels and file names: no separator, no wildcard, no leading dot.
CAMERA_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
ALARM_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")


def topic(camera: str, *levels: str | int) -> str:
    return "/".join([ROOT, camera, *map(str, levels)])
