"""From the flags and the table to a regression's arrays. An error names its line and column."""

import contextlib
import dataclasses
import functools
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxlearn.cli.arguments.names import matching_name
from jaxlearn.cli.commands.loo.terms import Terms, with_terms
from jaxlearn.cli.console import say
from jaxlearn.loo import metrics
from jaxlearn.loo.families import FAMILIES, Family
from jaxlearn.tables import Options
from jaxlearn.tables.design import Design, label_text, read_design
from jaxlearn.tables.selection import IncompleteError
from jaxlearn.tables.spelling import TRUTH

_MOST_LOG_RATE = 50


@dataclass(frozen=True)
class Request:
    target: str
    family: str
    """A name in `FAMILIES`."""
    alpha: float | None
    l1_ratio: float
    standardize: bool
    intercept: bool
    positive: str | None
    weights: str | None
    offset: str | None
    exposure: str | None
    groups: str | None
    folds: int | None
    refit: int
    categorical: Sequence[str]
    settings: dict[str, Any]
    """The family's fields that were given as options."""
    smooth: Sequence[str]
    splines: int
    unpenalised: Sequence[str]
    metric: str | None
    standard_errors: str | None
    saves: bool

    @property
    def measure(self) -> Any:
        return self.metric and getattr(metrics, self.metric)

    def __post_init__(self) -> None:
        family = FAMILIES[self.family]
        if self.settings.keys() <= vars(family).keys():
            family = dataclasses.replace(family, **self.settings)  # type: ignore[type-var]
            family.check(np.ones(0))
        takes_no = f"--family {self.family} takes no"
        conflicts = {
            "--alpha must be finite and at least 0": not 0 <= (self.alpha or 0) < math.inf,
            "--l1-ratio must be from 0 to 1": not 0 <= self.l1_ratio <= 1,
            "pass --groups or --folds, not both": self.groups and self.folds is not None,
            f"{takes_no} --positive, which is for labels of two classes, as in --family logistic": (
                self.positive and (family.shape or not family.has_labels)
            ),
            f"{takes_no} --exposure, which is for a log link, as in --family poisson": (
                self.exposure and family.link != "log"
            ),
            f"{takes_no} --offset": family.shape and self.offset,
            "--smooth has a penalty of its own, and takes no --l1-ratio": self.smooth
            and self.l1_ratio,
            "--metric is for tuning, so pass it or --alpha": self.metric and self.alpha is not None,
            **{f"{takes_no} --{name}": name not in vars(family) for name in self.settings},
        }
        for message, applies in conflicts.items():
            if applies:
                raise ValueError(message)


class Data(NamedTuple):
    design: Design
    terms: Terms
    family: Family
    y: np.ndarray
    classes: list[str]
    weights: np.ndarray
    offset: np.ndarray | None
    groups: np.ndarray | None
    is_unexposed: np.ndarray
    """The rows with an exposure of 0 and a count of 0. Their weights are 0."""


def read(path: Path, request: Request, reading: dict[str, Any]) -> Data:
    """The table, less its incomplete rows if a person at a terminal agrees."""
    try:
        design = _design(path, request, Options(**reading))
    except IncompleteError as error:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        say(f"jaxlearn: {error}")
        say("Leave out the rows with missing values? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise ValueError("nothing was fitted") from None
        design = _design(path, request, Options(**reading, drop_incomplete=True))
    if len(design.lines) < 2:
        raise ValueError(f"{path} has one row of data; leaving one out needs more")
    design, terms = with_terms(design, request.smooth, request.splines, request.unpenalised)
    if request.alpha is None and not terms.factor.any():
        raise ValueError(
            "every feature is --unpenalised, so there is nothing to tune; pass --alpha 0"
        )

    column = functools.partial(checked_column, path, design)
    y, family, classes = design.named[request.target], FAMILIES[request.family], list[str]()
    family = dataclasses.replace(family, **request.settings)  # type: ignore[type-var]
    if family.has_labels:
        y, classes = _classes(y, request)
        if family.shape:
            family = dataclasses.replace(family, classes=len(classes))  # type: ignore[type-var]
    else:
        column(request.target, family.allows, family.responses)
    weights, offset = np.ones(len(y)), checked_offset(path, design, request.offset, family)
    if request.weights:
        weights = column(request.weights, lambda w: w >= 0, "a weight, which is at least 0")
    is_unexposed = np.zeros(len(y), bool)
    if request.exposure:
        expectation = "an exposure, which is above 0, or is 0 in a row whose count is 0"
        exposure = column(request.exposure, lambda t: (t > 0) | (t == 0) & (y == 0), expectation)
        with np.errstate(divide="ignore"):
            offset = np.log(exposure) + (0 if offset is None else offset)
        is_unexposed = exposure == 0
    return Data(
        design=design,
        terms=terms,
        family=family,
        y=y,
        classes=classes,
        weights=weights * ~is_unexposed,
        offset=offset,
        groups=design.named.get(request.groups or ""),
        is_unexposed=is_unexposed,
    )


def checked_column(
    path: Path, design: Design, name: str, holds: Any, expectation: str
) -> np.ndarray:
    """A column that was set aside, if ``holds`` is true of all its numbers."""
    values = design.named[name]
    if (wrong := np.flatnonzero(~holds(values))).size:
        place = f"{path}: line {design.lines[wrong[0]]}, column {name!r}"
        raise ValueError(f"{place}: {values[wrong[0]]:.12g} is not {expectation}")
    return values


def checked_offset(path: Path, design: Design, name: str | None, family: Family) -> Any:
    if not name or family.link != "log":
        return design.named.get(name or "")
    expectation = "a logarithm of a rate; for time or size, pass --exposure and not --offset"
    return checked_column(path, design, name, lambda u: abs(u) <= _MOST_LOG_RATE, expectation)


def _design(path: Path, request: Request, options: Options) -> Design:
    numbers, labels = [request.weights, request.offset, request.exposure], [request.groups]
    (labels if FAMILIES[request.family].has_labels else numbers).insert(0, request.target)
    return read_design(
        path,
        options,
        numbers=[name for name in numbers if name is not None],
        labels=[name for name in labels if name is not None],
        categorical=request.categorical,
        drop_first=request.alpha == 0 or (request.intercept and request.l1_ratio == 1),
        intercept=request.intercept,
        target=request.target,
        unpenalised=request.unpenalised,
    )


def _classes(labels: np.ndarray, request: Request) -> tuple[np.ndarray, list[str]]:
    """Each row's class from 0, and the classes' names."""
    levels, codes = np.unique(labels, return_inverse=True)
    names = list(map(label_text, levels))
    listed = ", ".join(repr(name[:40]) for name in names[:5]) + ", ..." * (len(names) > 5)
    has = f"column {request.target!r} has {len(names):,} different values ({listed})"
    if len(names) == 1:
        raise ValueError(f"column {request.target!r} is always {listed}; two classes are needed")
    if len(names) > 2 and levels.dtype != object and 0 <= levels[0] <= levels[-1] <= 1:
        raise ValueError(
            f"{has}, which look like shares; use --family binomial, and pass the column with the"
            " numbers of trials as --weights"
        )
    if len(names) > max(2, len(labels) / 2):
        raise ValueError(f"{has}, too many to be classes; for amounts, use --family gaussian")
    if not FAMILIES[request.family].shape and len(names) > 2:
        raise ValueError(f"{has}; mend them, or use --family multinomial")
    if (positive := request.positive) is not None:
        if levels.dtype != object:
            with contextlib.suppress(ValueError):
                positive = label_text(float(TRUTH.get(positive.lower(), positive)))
        if matching_name("class", positive, names) == names[0]:
            return 1 - codes, names[::-1]
    return codes, names
