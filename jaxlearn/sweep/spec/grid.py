"""From a trial's signature, a grid and fixed parameters to the arguments of every cell."""

import contextlib
import enum
import functools
import inspect
import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxlearn.core.names import unknown_name
from jaxlearn.sweep.spec.cells import Cell, Value, canonical, is_number, tidy
from jaxlearn.sweep.spec.fingerprint import hash_file

Trial = Callable[..., Mapping[str, Any]]

MAX_CELLS = 100_000


class Setting(NamedTuple):
    """A cell, with what the trial is called with and the hash of each file among that."""

    cell: Cell
    arguments: dict[str, Any]
    inputs: dict[str, str]

    @property
    def objects(self) -> list[str]:
        """The parameters whose value in the cell is only a description."""
        plain = bool | int | float | str | Path | None
        items = self.arguments.items()
        return [name for name, v in items if isinstance(v, enum.Enum) or not isinstance(v, plain)]


class _Choice(NamedTuple):
    argument: Any
    value: Value


def expand(
    trial: Trial, grid: Mapping[str, Iterable[Any]], params: Mapping[str, Any]
) -> list[Setting]:
    """One setting for each distinct combination of the grid's values."""
    if both := sorted(grid.keys() & params.keys()):
        raise ValueError(f"{both[0]!r} is both a fixed parameter and an axis of the grid")
    given = {name: [value] for name, value in params.items()}
    given |= {name: _axis(name, values) for name, values in grid.items()}
    if (count := math.prod(map(len, given.values()))) > MAX_CELLS:
        raise ValueError(f"the grid has {count:,} cells; the limit is {MAX_CELLS:,}")

    axes = _bind(trial, given)
    if "seed" in axes:
        raise ValueError("a parameter cannot be called 'seed': that column numbers the seeds")
    hash_once = functools.cache(_hash_if_file)

    def input_hash(value: Any) -> str | None:
        return hash_once(value) if isinstance(value, str | Path) else None

    settings: dict[Cell, Setting] = {}
    for choices in itertools.product(*axes.values()):
        chosen = dict(zip(axes, choices, strict=True))
        cell = Cell({name: choice.value for name, choice in chosen.items()})
        arguments = {name: choice.argument for name, choice in chosen.items()}
        inputs = {name: sha for name, v in arguments.items() if (sha := input_hash(v))}
        settings.setdefault(cell, Setting(cell, arguments, inputs))
    return list(settings.values())


def added_after_release(*, after: str) -> Callable[[Any], Any]:
    """Mark an experiment's parameters that follow ``after``, and so are missing from older stores.

    Each must default to None, and then leave the results as they were.
    """

    def mark(trial: Any) -> Any:
        names = list(inspect.signature(trial).parameters)
        trial.added_parameters = names[names.index(after) + 1 :]
        return trial

    return mark


def is_driver(trial: Trial) -> bool:
    """Whether the trial takes an integer and not a key: it calls it `seed`, or annotates it so."""
    first, types = next(iter(annotated_types(trial).items()))
    return types == {"int"} or (first == "seed" and not any("Array" in word for word in types))


def annotated_types(trial: Trial) -> dict[str, set[str]]:
    """The words in each parameter's annotation: {"float", "None"} for `float | None`."""
    return {
        name: set(re.findall(r"\w+", inspect.formatannotation(parameter.annotation)))
        for name, parameter in inspect.signature(trial).parameters.items()
    }


def _axis(name: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"grid[{name!r}] must be a list of values, not {values!r}")
    axis = list(itertools.islice(values, MAX_CELLS + 1))
    if not axis:
        raise ValueError(f"grid[{name!r}] has no values")
    return axis


def _bind(trial: Trial, given: dict[str, list[Any]]) -> dict[str, list[_Choice]]:
    """Every parameter's choices, in the order of the signature and with defaults filled in."""
    parameters = list(inspect.signature(trial).parameters.values())
    if not parameters or parameters[0].kind > inspect.Parameter.VAR_POSITIONAL:
        raise TypeError(
            "a trial takes a key first, as in def trial(key, *, eta); or, if it is plain Python,"
            " an integer, as in def trial(seed, *, eta)"
        )
    named = {
        p.name: p for p in parameters[1:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
    }
    extra = sorted(given.keys() - named.keys())
    if extra and parameters[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        raise unknown_name("parameter", extra[0], named)

    types = annotated_types(trial)
    choices = functools.partial(_choices, share_a_type=not is_driver(trial))
    axes = {}
    for name in [*named, *extra]:
        if name in given:
            axes[name] = choices(name, given[name], types.get(name, set()))
        elif named[name].default is inspect.Parameter.empty:
            raise ValueError(f"the trial needs a value for {name!r}, in params or in the grid")
        else:
            # A default with no description stays the trial's own; the fingerprint covers it.
            with contextlib.suppress(TypeError):
                axes[name] = choices(name, [named[name].default], types[name])
    return axes


def _choices(name: str, values: list[Any], types: set[str], share_a_type: bool) -> list[_Choice]:
    """A kernel's numbers get one type along an axis, so that 0.5, 1 and 2 share a program."""
    values = [tidy(name, value) for value in values]
    if "int" in types and "float" not in types:
        for value in values:
            if isinstance(value, float) and not value.is_integer():
                raise ValueError(f"parameter {name!r} must be a whole number, not {value}")
        values = [int(value) if is_number(value) else value for value in values]
    elif ("float" in types and "int" not in types) or (
        share_a_type and any(map(_has_fraction, values))
    ):
        values = [float(value) if is_number(value) else value for value in values]
    return [_Choice(value, canonical(name, value)) for value in values]


def _has_fraction(value: Any) -> bool:
    return isinstance(value, float) and value % 1 > 0


def _hash_if_file(value: str | Path) -> str | None:
    """Text that names a file counts as that file: a driver's fingerprint would not see it."""
    if isinstance(value, Path) and value.is_dir():
        raise ValueError(f"{value} is a folder, whose content cannot be checked; pass it as text")
    # Unlike Path's, this test takes text that is too long for a name.
    is_file = isinstance(value, Path) or os.path.isfile(value)  # noqa: PTH113
    return hash_file(Path(value)) if is_file else None
