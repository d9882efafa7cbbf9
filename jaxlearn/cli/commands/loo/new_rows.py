"""A saved model's predictions for a table, by column."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxlearn.cli.commands.loo.inputs import checked_column, checked_offset
from jaxlearn.cli.commands.loo.model_file import SavedModel
from jaxlearn.cli.commands.loo.terms import with_splines
from jaxlearn.loo import Intervals
from jaxlearn.loo.host.predict import predict
from jaxlearn.tables import Options
from jaxlearn.tables.design import Design
from jaxlearn.tables.new_rows import read_like

_ENTRIES_AT_ONCE = 2**23


def predictions(
    model: SavedModel,
    path: Path,
    options: Options,
    confidence: float,
    scaled: bool,
    keep: Sequence[str],
) -> dict[str, Any]:
    if scaled and model.classes:
        raise ValueError("--scaled is for intervals, and this model predicts classes")
    numbers = [name for name in (model.offset, model.exposure) if name]
    design = read_like(path, options, model.columns, numbers=numbers, texts=keep, width=model.width)
    offset = checked_offset(path, design, model.offset, model.family)
    if model.exposure:
        expectation = "an exposure, which is at least 0"
        exposure = checked_column(path, design, model.exposure, lambda t: t >= 0, expectation)
        with np.errstate(divide="ignore"):
            offset = np.log(exposure) + (0 if offset is None else offset)
    _warn_of_extrapolation(model, design)

    X, at_once = with_splines(design, model.splines).sparse(), _ENTRIES_AT_ONCE // len(model.scale)

    def of_part(part: slice) -> Intervals:
        features = (X[part].toarray() - model.centre) / model.scale
        shift = None if offset is None else offset[part]
        return predict(model.family, model.fits, features, shift, confidence, scaled)

    parts = [of_part(slice(i, i + at_once)) for i in range(0, len(design.lines), at_once)]
    found = jax.tree.map(lambda *fields: np.concatenate(list(map(np.atleast_1d, fields))), *parts)
    is_finite = np.isfinite(found.mean).reshape(len(design.lines), -1).all(axis=1)
    if not is_finite.all():
        raise ValueError(
            f"{path}: line {design.lines[is_finite.argmin()]} is too far from the old rows for"
            f" the model to have a mean; mend or drop such rows ({np.count_nonzero(~is_finite):,})"
        )
    columns = _of_classes(model, found) if model.classes else _of_amounts(found)
    if clash := set(keep) & {"line", *columns}:
        raise ValueError(
            f"--keep {clash.pop()!r} has the name of a column of the output; rename it"
        )
    return {"line": design.lines, **{name: design.named[name] for name in keep}, **columns}


def _of_amounts(found: Intervals) -> dict[str, Any]:
    return {"prediction": found.mean, "lower": found.lower, "upper": found.upper}


def _of_classes(model: SavedModel, found: Intervals) -> dict[str, Any]:
    names, mean = np.array(model.classes, object), np.asarray(found.mean)
    chances = mean if mean.ndim == 2 else np.column_stack([1 - mean, mean])
    return {
        "prediction": names[chances.argmax(axis=1)],
        "set": np.array([" | ".join(names[row]) for row in np.asarray(found.sets)], object),
        **{f"probability={name}": column for name, column in zip(names, chances.T, strict=True)},
    }


def _warn_of_extrapolation(model: SavedModel, design: Design) -> None:
    for block in (block for block in design.blocks if block.name in model.splines):
        low, high = model.splines[block.name].range
        margin = 1e-9 * (high - low)
        if (
            lines := design.lines[(block.value < low - margin) | (block.value > high + margin)]
        ).size:
            warnings.warn(
                f"column {block.name!r} was fitted from {low:.6g} to {high:.6g}, and its curve"
                f" goes on straight for line {lines[0]} ({len(lines):,} such in all)",
                stacklevel=1,
            )
