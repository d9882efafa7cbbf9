"""Seed-by-seed differences from a baseline, with Student's paired test and Holm's correction."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from jaxlearn.core.names import unknown_name
from jaxlearn.report.moments import Moments
from jaxlearn.report.samples import Sample
from jaxlearn.sweep import Cell
from jaxlearn.sweep.spec.cells import canonical, tidy, value_key, varying_in


class Difference(NamedTuple):
    """A cell's metric less its baseline's, over the `n` seeds that are sound in both.

    Attributes:
        half_width: Of this one difference's interval, with no correction.
        p_value: Two-sided. It is 1 if the two agree in every seed, and NaN if they differ by a
            constant or have fewer than two seeds, when there is no spread to test against.
        holm_p_value: Adjusted for all the differences in the summary.
    """

    mean: np.ndarray
    half_width: np.ndarray
    n: int
    p_value: float
    holm_p_value: float = math.nan


def find_baselines(
    cells: Sequence[Cell], chosen: Mapping[str, Any], tuned: Collection[str]
) -> dict[Cell, Cell]:
    """Each cell's baseline: the one with the `chosen` values that is otherwise like it."""
    for name in chosen:
        if name not in cells[0].params:
            raise unknown_name("parameter", name, cells[0].params)
        if name in tuned:
            raise ValueError(f"{name} is tuned, so it cannot also choose the baseline")
    wanted = Cell({name: canonical(name, tidy(name, value)) for name, value in chosen.items()})
    baselines = [c for c in cells if Cell({name: c.params[name] for name in chosen}) == wanted]
    if not baselines or len(baselines) == len(cells):
        amount = "every" if baselines else "no"
        raise ValueError(f"{amount} cell has {wanted}, so there is nothing to compare")
    distinguishing = [name for name in varying_in(baselines) if name not in tuned]

    def match_key(cell: Cell) -> tuple[Any, ...]:
        return tuple(value_key(cell.params[name]) for name in distinguishing)

    by_key = {match_key(cell): cell for cell in baselines}
    return {cell: by_key[match_key(cell)] for cell in cells if match_key(cell) in by_key}


def paired(
    sample: Sample, baseline: Sample, metrics: Sequence[str], confidence: float
) -> dict[str, Difference]:
    """The differences in scalar metrics."""
    moments = {name: Moments() for name in metrics}
    ours, theirs = sample.within(baseline.seeds), baseline.within(sample.seeds)
    for (our_status, our), (their_status, their) in zip(
        ours.blocks(metrics), theirs.blocks(metrics), strict=True
    ):
        is_fine = (our_status == 0) & (their_status == 0)
        for name, running in moments.items():
            with np.errstate(invalid="ignore"):
                running.add(np.subtract(our[name], their[name], dtype=float)[is_fine])
    return {name: Difference(*m.interval(confidence), _p_value(m)) for name, m in moments.items()}


def holm(p_values: Sequence[float]) -> list[float]:
    """The adjusted p-values of Holm (1979). A NaN stays one, and counts as a test.

    >>> holm([0.25, 0.125, 0.5])
    [0.5, 0.375, 0.5]
    """
    order = np.argsort(p_values)  # NaN comes last.
    scaled = np.asarray(p_values, float)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return list(adjusted.tolist())


def _p_value(differences: Moments) -> float:
    mean, error = float(differences.mean), float(differences.standard_error())
    if error > 0:
        return float(2 * stdtr(differences.n - 1, -abs(mean) / error))
    return 1.0 if error == mean == 0 else math.nan
