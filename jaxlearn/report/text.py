"""A summary as a table for the terminal, and as JSON."""

import json
from collections.abc import Mapping
from typing import Any

from jaxlearn.core.output import aligned, plain, printable
from jaxlearn.report.labels import title
from jaxlearn.report.notes import legend, notes
from jaxlearn.report.rows import table_rows
from jaxlearn.report.summary import Summary, require_summary


def to_text(summary: Summary) -> str:
    """Format a summary for the terminal.

    Args:
        summary: From `summarize`.

    Returns:
        A row of scalar metrics for each cell, and notes on any seeds left out. A half-width is
            rounded to two digits, and its mean to the same place.
    """
    require_summary(summary)
    remarks = [*legend(summary), *(f"Note: {note}." for note in notes(summary))]
    table = aligned(table_rows(summary))
    return "\n".join([printable(title(summary)), "", *table, "", *map(printable, remarks)])


def to_json(summary: Summary) -> str:
    """Format a summary as JSON.

    Args:
        summary: From `summarize`.

    Returns:
        The reported metrics, unrounded and with their curves. A non-finite statistic is null.
    """
    require_summary(summary)

    def reported(by_metric: Mapping[str, Any]) -> dict[str, Any]:
        return {name: by_metric[name] for name in summary.reported if name in by_metric}

    cells = [
        c._replace(metrics=reported(c.metrics), bands=reported(c.bands)) for c in summary.cells
    ]
    record = plain(summary._replace(cells=cells)) | {"notes": notes(summary)}
    return json.dumps(record, allow_nan=False)
