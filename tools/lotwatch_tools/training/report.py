"""What training writes and says: the model, a page about it, and a summary."""

import base64
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from lotwatch_edge.detectors.fixed import ONE
from lotwatch_edge.detectors.motion import STEPS_A_SECOND
from lotwatch_edge.detectors.sofm import GAIN_BITS
from lotwatch_edge.files import whole_file
from lotwatch_edge.model.file import decode_model, encode_model
from lotwatch_edge.model.learned import DETECTORS
from lotwatch_edge.sightings import PICTURE
from lotwatch_hw.frames import Image
from lotwatch_tools.tracks.recorded import starts_of
from lotwatch_tools.training.calibration import WALKS_AN_ALARM
from lotwatch_tools.training.fitting import SHORTEST_MS, Trained
from lotwatch_tools.training.inputs import Footage

ENOUGH_TRACKS = 300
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


def summary(trained: Trained) -> list[str]:
    facts, tracks = trained.facts, len(starts_of(trained.walks.owners))
    reasons = {"vehicles": trained.vehicles, f"shorter than {SHORTEST_MS // 1000} s": trained.too_short}
    left_out = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    duration = _duration(len(trained.walks.steps) / STEPS_A_SECOND)
    lines = [
        f"Learned from {tracks:,} track{'s' * (tracks != 1)} ({duration} in all) "
        f"on a {facts.width}x{facts.height} picture." + (f" Left out: {left_out}." if left_out else ""),
        _promise(trained),
    ]
    if wild := trained.calibration.wild:
        lines.append(
            f"Far from all the others, so not used for the thresholds: {wild:,}. "
            "Such tracks are broken or unusual, and will raise alarms; `replay --annotate` shows them."
        )
    if facts.subjects == "vehicles":
        lines.append("All of them are vehicles: `score` will judge vehicles, but a camera alarms only on people.")
    if facts.ground:
        lines.append("The model holds the ground calibration, so its tracks and alarms come with metres.")
    if not facts.size_known:
        lines.append("That size is only the tracks' extent. To use the model on video, train with --size.")
    return lines


def _promise(trained: Trained) -> str:
    tracks, alarmed = trained.calibration.tracks, trained.calibration.alarmed
    advice = f"Train on {ENOUGH_TRACKS} or more for about 1 in {WALKS_AN_ALARM}."
    if not tracks:
        return f"One track leaves none to check against, so nothing can be promised about false alarms. {advice}"
    checked = f"Held out from fitting, {alarmed:,} of {tracks:,} raised an alarm"
    if tracks >= ENOUGH_TRACKS:
        return f"{checked}. Expect a false alarm on about 1 track in {min(WALKS_AN_ALARM, tracks // max(1, alarmed))}."
    # A new track beats all of n others on one detector once in n + 1 times.
    one_in = (tracks + 1) // (alarmed + len(DETECTORS))
    if one_in < 2:
        return f"{checked}, but so few tracks can promise nothing about false alarms. {advice}"
    return f"{checked}. With so few, false alarms may reach 1 track in {one_in}. {advice}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:,.1f} h"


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
        limits={
            "sofm": f"{facts.thresholds['sofm'] / ONE:.1f} spreads from any unit",
            "ground": f"{facts.thresholds['ground'] / ONE:.1f} heights from any path",
            "speed": f"{1 + facts.thresholds['speed'] / ONE:.1f} times the usual pace",
            "dwell": f"{facts.thresholds['dwell'] / 1000:.0f} s lost",
        },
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
    learned, scale = trained.learned, trained.facts.scale
    x, y, vx, vy = learned.weights[:4] / learned.gains[:4, None] * (1 << GAIN_BITS)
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
    shares = trained.calibration.peaks[DETECTORS.index(detector)] / trained.facts.thresholds[detector]
    counts, _ = np.histogram(shares.clip(0, 1.5), BINS, (0, 1.5))
    return list(np.sqrt(counts / max(1, counts.max())).round(3).tolist())
