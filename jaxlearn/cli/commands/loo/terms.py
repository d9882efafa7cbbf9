"""Smooth and unpenalised columns: their features, and each feature's share of the penalty."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxlearn.loo import Spline
from jaxlearn.tables.design import Block, Design
from jaxlearn.tables.new_rows import Column
from jaxlearn.tables.spelling import folded


class Smooth(NamedTuple):
    column: str
    spline: Spline
    values: np.ndarray
    features: slice


class Terms(NamedTuple):
    columns: list[Column]
    """The table's columns that give features, in order."""
    smooths: list[Smooth]
    factor: np.ndarray
    """For each feature, what α is multiplied by: 1, or 0 if it has no penalty."""
    ties: np.ndarray
    """For each feature, which α it takes: 0, or the number of its smooth term from 1."""


def with_terms(
    design: Design, smooth: Sequence[str], size: int, unpenalised: Sequence[str]
) -> tuple[Design, Terms]:
    """The design with a spline's features in place of each smooth column."""
    free = {_block(design, "--unpenalised", name).name for name in unpenalised}
    splines = {}
    for block in (_block(design, "--smooth", name) for name in smooth):
        if block.levels or len(np.unique(block.value)) < 3:
            raise ValueError(
                f"--smooth {block.name!r} needs a column of 3 or more different numbers"
            )
        if block.name in free:
            raise ValueError(f"column {block.name!r} cannot be both --smooth and --unpenalised")
        splines[block.name] = Spline.of(block.value, size)
    smooths, factor, ties = list[Smooth](), list[float](), list[int]()
    for block in design.blocks:
        if spline := splines.get(block.name):
            features = slice(len(factor), len(factor) + size - 1)
            smooths.append(Smooth(block.name, spline, block.value, features))
            factor += spline.penalty.diagonal().tolist()
            ties += [len(smooths)] * (size - 1)
        else:
            factor += [float(block.name not in free)] * block.width
            ties += [0] * block.width
    columns = [Column(block.name, block.width, block.levels) for block in design.blocks]
    return with_splines(design, splines), Terms(columns, smooths, np.array(factor), np.array(ties))


def with_splines(design: Design, splines: dict[str, Spline]) -> Design:
    blocks = []
    for block in design.blocks:
        if block.name not in splines:
            blocks.append(block)
            continue
        for number, values in enumerate(splines[block.name].basis(block.value).T, 1):
            blocks.append(Block(f"s({block.name}).{number}", 1, block.feature, values))
    return design._replace(blocks=blocks, names=[name for b in blocks for name in b.names])


def _block(design: Design, option: str, name: str) -> Block:
    for fold in (str, folded):
        if found := [block for block in design.blocks if fold(block.name) == fold(name)]:
            if len(found) > 1:
                raise ValueError(f"{option} {name!r} could mean {len(found)} columns; rename one")
            return found[0]
    known = ", ".join(repr(block.name[:40]) for block in design.blocks[:8])
    raise ValueError(f"{option} {name!r} is not among the features' columns, which begin {known}")
