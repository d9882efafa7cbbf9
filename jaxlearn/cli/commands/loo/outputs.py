"""An analysis as text, as JSON, and as a file with a line for each row."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from jaxlearn.cli.commands.loo.analysis import CHECKED_ROWS, Analysis
from jaxlearn.core.output import aligned, inert, plain, printable, replacing
from jaxlearn.core.status import Status
from jaxlearn.report.labels import rounded
from jaxlearn.tables.design import label_text
from jaxlearn.tables.spelling import is_number

_MOST_COEFFICIENTS = 40


def title(found: Analysis) -> str:
    request, classes = found.request, found.data.classes
    is_binary = classes and not found.data.family.shape
    against = f" ({classes[1]} against {classes[0]})" if is_binary else ""
    return f"{request.family.capitalize()} regression of {request.target}{against}"


def to_text(found: Analysis, top: int) -> str:
    request, design, (_, est, tuned) = found.request, found.data.design, found.outcome
    dropped = f" ({design.left_out:,} more dropped)" if design.left_out else ""
    unit = "row" if request.groups is None and request.folds is None else "group"
    lines = [
        printable(title(found)),
        f"{len(design.lines):,} rows{dropped}, {len(design.names):,} feature"
        + "s" * (len(design.names) > 1),
        f"alpha {_alphas(found)}{', tuned' if tuned else ''}"
        + f" on the {request.metric}".replace("_", " ") * bool(request.metric)
        + f"; {est.leverage.sum():.1f} degrees of freedom",
        *([] if est.dispersion is None else [f"dispersion {est.dispersion:.4g}, estimated"]),
        "",
        f"With each {unit} left out, ± one standard error:",
        *aligned((n.replace("_", " "), rounded(*map(float, s))) for n, s in found.scores.items()),
    ]
    if flagged := np.count_nonzero(est.row_status):
        lines.append(f"These omit the rows that cannot be predicted from the others: {flagged:,}.")
    if unexposed := np.count_nonzero(found.data.is_unexposed):
        lines.append(f"Rows with no exposure and no count add nothing: {unexposed:,}.")
    if found.noise is not None:
        lines.append(
            f"Random probes gave the leverages, which adds a noise of ± {found.noise:.2g} to the"
            " risk, and slightly raises the other scores."
        )
    if "auc" in found.scores:
        lines.append(
            f"There is no AUC, since a class has no row that can be predicted without its {unit}."
            if np.isnan(found.scores["auc"].value)
            else f"For the AUC, {unit}s are left out in pairs, so that one fit ranks both."
        )
    if found.checked_risk is not None:
        lines.append(
            f"Exact refits of the worst {unit}s, up to {request.refit + CHECKED_ROWS}, move the"
            f" risk from {found.scores['risk'].value:.5g} to {found.checked_risk:.5g}."
        )
    lines += ["", *_coefficients(found)]
    if top:
        rows = _rows(found, found.most_influential(top))
        shown = [name for name in rows if name not in ("left_out_predictor", "refitted")]
        lines += ["", f"The most influential {unit}s:", *as_table({n: rows[n] for n in shown})]
    return "\n".join(lines)


def to_json(found: Analysis, top: int) -> str:
    """Unrounded. ``risk`` is null if any row is flagged."""
    request, design, (_, est, tuned) = found.request, found.data.design, found.outcome
    rows = _rows(found, found.most_influential(top))
    record = {
        "alpha": found.alpha,
        "risk": est.risk,
        "status": Status(int(est.status)).name,
        "family": request.family,
        "l1_ratio": request.l1_ratio,
        "tuned": tuned is not None,
        "edge": tuned.edge if tuned and not found.curves else None,
        "rows": len(design.lines),
        "rows_dropped": design.left_out,
        "flagged_lines": design.lines[est.row_status != 0],
        "degrees_of_freedom": est.leverage.sum(),
        "scores": found.scores,
        "checked_risk": found.checked_risk,
        "classes": found.data.classes or None,
        "features": design.names,
        "coef": found.coef,
        "intercept": found.intercept,
        "dispersion": found.errors.dispersion if found.errors else est.dispersion,
        "standard_errors": found.errors
        and {"coef": found.errors.coef, "intercept": found.errors.intercept},
        "smooths": found.curves,
        "noise": found.noise,
        "influential": [dict(zip(rows, r, strict=True)) for r in zip(*rows.values(), strict=True)],
    }
    return json.dumps(plain(record), allow_nan=False)


def as_table(columns: dict[str, Any]) -> list[str]:
    """Lines for a terminal."""
    return aligned(
        zip(*([name, *map(_short, cells)] for name, cells in columns.items()), strict=True)
    )


def save_columns(columns: dict[str, np.ndarray], path: Path) -> None:
    """A CSV file in which the user's text stays text. A cell that is a number needs no guard."""

    def guarded(cells: np.ndarray) -> Any:
        return [c if is_number(c) else inert(c) for c in cells] if cells.dtype == object else cells

    _save({inert(name): guarded(cells) for name, cells in columns.items()}, path)


def save_rows(found: Analysis, path: Path) -> None:
    columns = _rows(found, np.arange(len(found.losses)))
    if found.data.family.shape:
        columns |= {
            f"left_out={c}": p for c, p in zip(found.data.classes, found.left_out.T, strict=True)
        }
    named, request = found.data.design.named, found.request
    for name, source in (
        ("observed", request.target),
        ("predicted", request.target),
        ("group", request.groups),
    ):
        if source is not None and named[source].dtype == object:
            columns[name] = list(map(inert, columns[name]))
    _save(columns, path)


def _save(columns: dict[str, Any], path: Path) -> None:
    import pandas as pd

    with replacing(path) as file:
        pd.DataFrame(columns).to_csv(file, index=False)


def of_own_class(found: Analysis, means: np.ndarray) -> np.ndarray:
    """The probability of each row's own class."""
    y = found.data.y
    return means[np.arange(len(y)), y] if means.ndim == 2 else np.where(y == 1, means, 1 - means)


def _rows(found: Analysis, rows: np.ndarray) -> dict[str, Any]:
    """By column. With many classes, the two means are of the row's own."""
    data, est = found.data, found.outcome.estimate
    fitted, left_out = found.fitted, found.left_out
    predictor = {"left_out_predictor": est.predictions}
    labels: dict[str, Any] = {"observed": data.y}
    if data.classes:
        names = np.array([*data.classes, ""], object)
        guess = left_out.argmax(axis=1) if left_out.ndim == 2 else (est.predictions > 0) * 1
        labels = {
            "observed": names[data.y],
            "predicted": names[np.where(est.row_status, -1, guess)],
        }
    if left_out.ndim == 2:
        fitted, left_out, predictor = of_own_class(found, fitted), of_own_class(found, left_out), {}
    group: dict[str, Any] = {"fold": found.sets + 1} if found.request.folds else {}
    if data.groups is not None:
        group = {"group": np.array(list(map(label_text, data.groups)), object)}
    columns = {
        "line": data.design.lines,
        **group,
        **labels,
        "fitted_mean": fitted,
        "left_out_mean": left_out,
        **predictor,
        "loss": found.losses,
        "leverage": est.leverage,
        "cooks_distance": est.cooks_distance,
        "refitted": est.refitted,
        "status": np.array([status.name for status in Status], object)[est.row_status],
    }
    return {name: np.asarray(column)[rows].tolist() for name, column in columns.items()}


def _alphas(found: Analysis) -> str:
    terms = found.data.terms
    parts = [
        f"{curve.alpha:.4g} for the curve of {printable(curve.column)}" for curve in found.curves
    ]
    if not parts or terms.factor[terms.ties == 0].any():
        parts.append(f"{found.alpha:.4g}" + " for the rest" * bool(parts))
    return ", ".join(parts)


def _coefficients(found: Analysis) -> list[str]:
    """In the table's order; of very many, those that move the predictor most."""
    coef, names = found.coef.reshape(len(found.coef), -1), found.data.design.names
    effects, plain_features = (
        coef * found.deviations[:, None],
        np.flatnonzero(found.data.terms.ties == 0),
    )
    order = np.argsort(-abs(effects[plain_features]).max(axis=1), kind="stable")
    shown = np.sort(plain_features[order[:_MOST_COEFFICIENTS]])
    heads, intercept = found.data.classes, list(map(_short, np.atleast_1d(found.intercept)))
    if found.coef.ndim == 1:
        heads, coef = ["coefficient", "per s.d."], np.hstack([coef, effects])
        intercept.append("")
    if errors := found.errors:
        heads = [*heads, *(["s.e."] if found.coef.ndim == 1 else (f"s.e. {c}" for c in heads))]
        coef = np.column_stack([coef, errors.coef])
        intercept += map(_short, np.atleast_1d(errors.intercept))
    table = [["", *heads], *[["(intercept)", *intercept]] * found.request.intercept]
    lines = aligned(table + [[names[j], *map(_short, coef[j])] for j in shown])
    if more := len(plain_features) - len(shown):
        lines.append(f"{more:,} features of smaller effect are not shown; --json has them all.")
    if errors and np.any(found.outcome.alpha * found.data.terms.factor):
        lines.append(
            "The penalty pulls coefficients towards 0, and the standard errors leave out that bias."
            " For tests and confidence intervals, pass --alpha 0."
        )
    if found.curves:
        lines.append("--figure draws each curve with a band, and --json lists them.")
    return lines


def _short(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return label_text(value + 0) if value.is_integer() and abs(value) < 1e9 else f"{value:.4g}"
