import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def inspect(
    model: Annotated[Path, Argument(help="A model from `lotwatch train`.")],
    out: Annotated[
        Path | None, Option(help="The HTML report. Default: the model's name with .html added, if that is missing.")
    ] = None,
    false_alarms_a_day: Annotated[float | None, Option(help="The sensitivity, if not the model's.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, and write a report only with --out.")] = False,
) -> None:
    """Say what a model learned and the false alarms to expect, and write its report."""
    from lotwatch_edge.model.file import load_model
    from lotwatch_tools.arguments import check_output, check_sensitivity
    from lotwatch_tools.training.report import outlook, report_path, write_page
    from lotwatch_tools.training.report.notes import notes_of
    from lotwatch_tools.training.report.page import page_of

    check_sensitivity(false_alarms_a_day)
    learned = load_model(model)
    notes = notes_of(learned)
    chosen = outlook.setting_of(learned, notes, false_alarms_a_day)
    # Unasked, it only restores the page that `train` wrote.
    plain = not as_json and false_alarms_a_day is None and model.is_file()
    if not out and plain and not os.path.lexists(report_path(model)) and os.access(model.parent, os.W_OK):
        out = report_path(model)
    if out:
        check_output(out, [model])
        write_page(out, page_of(learned, false_alarms_a_day))
    if as_json:
        print(json.dumps(outlook.as_json(learned, notes, chosen), indent=2))
    else:
        ending = f"Wrote {out}" if out else "To write the report, give --out FILE."
        print(outlook.as_text(learned, notes, chosen), ending, sep="\n\n")
