"""What training writes and says: the model, a page about it, and a summary."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from lotwatch_edge.detectors.sofm import SCALE_BITS
from lotwatch_edge.files import whole_file
from lotwatch_edge.model.file import decode_model, encode_model
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.sightings import PICTURE
from lotwatch_hw.frames import Image
from lotwatch_tools.tracks.recorded import starts_of
from lotwatch_tools.training.fitting import Trained
from lotwatch_tools.training.inputs import Footage
from lotwatch_tools.training.summary import summary

PAGE_WIDTH = 1000  # of the drawings, in their own units
MOST_PATHS = 1000
MOST_POINTS = 60  # of a path
LONGEST_ARROW = 45
BINS = 36


def report_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.html")


def save(path: Path, footage: Footage, trained: Trained) -> None:
    data = encode_model(trained.facts, trained.learned)
    page = _page(path.name, decode_model(data, str(path)).sha256, footage, trained)
    path.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(path) as model, whole_file(report_path(path)) as report:
        model.write_bytes(data)
        report.write_text(page, encoding="utf-8", errors="replace")


def _page(name: str, sha256: str, footage: Footage, trained: Trained) -> str:
    facts = trained.facts
    pages = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = pages.from_string(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
    heights = np.percentile(trained.walks.steps["height"], (2, 98))
    return template.render(
        name=name,
        sha256=sha256,
        facts=facts,
        summary=summary(trained),
        warnings=footage.warnings,
        width=PAGE_WIDTH,
        height=round(PAGE_WIDTH * facts.height / facts.width),
        scene=None if footage.background is None else _jpeg(footage.background),
        paths=_paths(trained),
        units=_units(trained),
        bars={name: _bars(trained, name) for name in DETECTORS},
        limits={name: f"{facts.sensitivity.ladder[name][4] / 1000:.1f} s" for name in DETECTORS},
        heights=[round(height * facts.width / PICTURE) for height in heights],
    )


def _jpeg(picture: Image) -> str:
    import cv2  # slow to load, and track files have no picture

    return base64.b64encode(cv2.imencode(".jpg", picture)[1].tobytes()).decode()


def _paths(trained: Trained) -> list[str]:
    steps, owners = trained.walks
    paths = np.split(np.column_stack([steps["x"], steps["y"]]), starts_of(owners)[1:])
    lines = []
    for path in paths[:: math.ceil(len(paths) / MOST_PATHS)]:
        points = path[np.linspace(0, len(path) - 1, min(len(path), MOST_POINTS)).astype(int)] * (PAGE_WIDTH / PICTURE)
        lines.append(" ".join(f"{x:.0f},{y:.0f}" for x, y in points.tolist()))
    return lines


def _units(trained: Trained) -> list[dict[str, Any]]:
    learned, scale = trained.learned.sofm, trained.facts.scale
    x, y, vx, vy = learned.weights[:4] / learned.scales[:4, None] * (1 << SCALE_BITS)
    heights = np.array([max(1, scale.height_at(int(row))) for row in y])
    reach = LONGEST_ARROW / max(1, np.percentile(np.hypot(vx, vy) * heights, 95))
    x, y = x * PAGE_WIDTH / PICTURE, y * PAGE_WIDTH / PICTURE
    columns = {
        "x": x,
        "y": y,
        "to_x": x + vx * heights * reach,
        "to_y": y + vy * heights * reach,
        "hue": np.degrees(np.arctan2(vy, vx)) % 360,
        "radius": 5 - 3 * learned.rarity / max(1, learned.rarity.max()),
    }
    return [dict(zip(columns, unit, strict=True)) for unit in np.column_stack([*columns.values()]).round(1).tolist()]


def _bars(trained: Trained, detector: str) -> list[float]:
    """Heights, of at most 1, of a histogram that runs to one and a half times the threshold."""
    shares = trained.peaks[DETECTORS.index(detector)] / trained.facts.sensitivity.ladder[detector][4]
    counts, _ = np.histogram(shares.clip(0, 1.5), BINS, (0, 1.5))
    return list(np.sqrt(counts / max(1, counts.max())).round(3).tolist())
