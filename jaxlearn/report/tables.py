"""A summary as a table in LaTeX, Markdown or CSV. A user's names stay text in each."""

import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxlearn.core.output import inert, printable, replacing
from jaxlearn.report.differences import Difference
from jaxlearn.report.labels import Rounded, title
from jaxlearn.report.notes import legend, notes
from jaxlearn.report.rows import Entry, table_rows
from jaxlearn.report.summary import CellSummary, Summary, require_summary
from jaxlearn.sweep.spec.cells import plain_number

_LATEX = {
    **{c: "\\" + c for c in "#$%&_{}"},
    **{c: f"{{{c}}}" for c in "[]*-`'"},  # They would extend the \\ above, or form ligatures.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "−": "$-$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "ℓ": r"$\ell$",
    # pdfLaTeX has Greek only in mathematics.
    **{
        c: "$\\" + getattr(unicodedata.name(c).split()[-1], case)().replace("amda", "ambda") + "$"
        for case, letters in (("lower", "αβγδεζηθικλμνξπρστυφχψω"), ("title", "ΓΔΘΛΞΠΣΦΨΩ"))
        for c in letters
    },
}


def save_table(summary: Summary, path: str | os.PathLike[str]) -> None:
    """Write the summary's scalar metrics as a table.

    LaTeX and Markdown are rounded as in `to_text`, and include its notes. The LaTeX needs
    ``booktabs``, and for letters beyond Latin and Greek, XeLaTeX or LuaLaTeX. CSV is unrounded,
    with a column for each parameter, count and statistic; a name that a spreadsheet would run as a
    formula gets a leading apostrophe.

    Args:
        summary: From `summarize`.
        path: A file name that ends in .tex, .md or .csv.
    """
    require_summary(summary)
    text = writer_for(path)(summary)
    with replacing(path) as file:
        file.write(text.encode())


def writer_for(path: str | os.PathLike[str]) -> Callable[[Summary], str]:
    """The format that a file's ending names."""
    writers = {".tex": _latex, ".md": _markdown, ".csv": _csv}
    if (suffix := Path(path).suffix.lower()) not in writers:
        raise ValueError(f"the table's name must end in {', '.join(writers)}; got {path}")
    return writers[suffix]


def _latex(summary: Summary) -> str:
    header, *body = (" & ".join(map(_latex_entry, row)) + r" \\" for row in table_rows(summary))
    left = len(summary.varying)
    columns = "l" * left + "r" * (header.count(" & ") + 1 - left)
    table = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    remarks = [rf"\par{{\footnotesize {_latex_entry(line)}\par}}" for line in _remarks(summary)]
    heading = rf"% {printable(title(summary)).replace('^^', '^ ^')}; needs \usepackage{{booktabs}}"
    return "\n".join(
        [heading, *table, r"\bottomrule", r"\end{tabular}\par\smallskip", *remarks, ""]
    )


def _latex_entry(entry: Entry) -> str:
    if isinstance(entry, str):
        return "".join(_LATEX.get(c, c) for c in printable(entry))
    value, half_width, power = entry
    both = value if half_width is None else rf"{value} \pm {half_width}"
    if not power:
        return f"${both}$"
    return rf"${both if half_width is None else f'({both})'} \times 10^{{{power}}}$"


def _markdown(summary: Summary) -> str:
    header, *body = ([_markdown_entry(entry) for entry in row] for row in table_rows(summary))
    left = len(summary.varying)
    rule = ["---"] * left + ["---:"] * (len(header) - left)
    table = "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])
    return "\n\n".join([table, *map(_markdown_entry, _remarks(summary))]) + "\n"


def _markdown_entry(entry: Entry) -> str:
    if isinstance(entry, Rounded):
        return str(entry).replace("<", r"\<")
    return re.sub(r"([\\`*_\[\]<>|$&~#@])", r"\\\1", printable(entry))


def _remarks(summary: Summary) -> list[str]:
    return [" ".join(legend(summary)), *(f"Note: {note}." for note in notes(summary))]


def _csv(summary: Summary) -> str:
    scalars, has_baseline = summary.scalars, summary.has_baseline
    columns = [_csv_columns(cell, scalars, has_baseline) for cell in summary.cells]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n")
    writer.writerow(map(inert, columns[0]))
    writer.writerows(map(_csv_entry, row.values()) for row in columns)
    return text.getvalue()


def _csv_columns(cell: CellSummary, scalars: list[str], has_baseline: bool) -> dict[str, Any]:
    columns: list[tuple[str, Any]] = [(k, plain_number(v)) for k, v in cell.params.items()]
    columns += [("seeds", cell.n), ("failed_seeds", sum(cell.failed.values()))]
    columns += [("missing_seeds", cell.missing), ("unshared_seeds", cell.unshared)]
    if cell.choice:
        columns.append(("at_edge", " ".join(cell.choice.edges)))
    for name in scalars:
        numbers = cell.metrics[name]._asdict()
        numbers |= cell.bands[name]._asdict() if cell.bands else {}
        if has_baseline:
            found = cell.differences[name]._asdict() if cell.differences else {}
            numbers |= {f"difference_{field}": found.get(field) for field in Difference._fields}
        columns += [(f"{name}_{field}", number) for field, number in numbers.items()]
    distinct: dict[str, Any] = {}
    for name, value in columns:
        while name in distinct:  # As with the parameter `best_mean` and the metric `best`.
            name += "_"
        distinct[name] = value
    return distinct


def _csv_entry(value: Any) -> Any:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return inert(value)
    return None if math.isnan(value) else float(value)
