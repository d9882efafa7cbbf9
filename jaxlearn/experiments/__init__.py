"""The named trials that the command line runs. Each module defines one `EXPERIMENT`."""

from importlib import import_module
from typing import TYPE_CHECKING

from jaxlearn.core.names import unknown_name

if TYPE_CHECKING:
    from jaxlearn.experiments.experiment import Experiment

__all__: list[str] = []

NAMES = (
    "regret",
    "loo-error",
    "splitting",
    "multiclass",
    "active",
    "learning-curve",
    "graph-cut",
    "selective",
    "teaching",
    "clustering",
)


def find(name: str) -> "Experiment":
    """The experiment with this name, in any letter case."""
    folded = name.casefold().replace("_", "-")
    if folded not in NAMES:
        raise unknown_name("experiment", name, NAMES)
    experiment: Experiment = import_module(f"{__name__}.{folded.replace('-', '_')}").EXPERIMENT
    return experiment
