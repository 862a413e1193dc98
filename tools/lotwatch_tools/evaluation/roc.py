"""ROC curves as an SVG picture, with a panel for each scene."""

from pathlib import Path

import jinja2

from lotwatch_tools.evaluation.frames import FrameScores


def roc_plot(scenes: list[FrameScores]) -> str:
    text = Path(__file__).with_name("roc.svg.jinja").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return str(template.render(scenes=scenes))
