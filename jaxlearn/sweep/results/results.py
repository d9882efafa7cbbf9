"""The results of a sweep, read a block at a time."""

import copy
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxlearn.core.names import unknown_name
from jaxlearn.sweep.results import export
from jaxlearn.sweep.spec.cells import Cell, canonical, in_order, tidy, value_key
from jaxlearn.sweep.spec.outcome import Failure, Metrics
from jaxlearn.sweep.spec.seeds import (
    as_array,
    block_seeds,
    blocks_of,
    count,
    intersection,
    pieces,
    union,
)
from jaxlearn.sweep.store.folder import Blocks, Store
from jaxlearn.sweep.store.records import CellRecord, Manifest

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


class Timing(NamedTuple):
    """Where the wall-clock time of one call of `run` went."""

    compile_seconds: float
    run_seconds: float
    blocks_run: int


class Results:
    """What `run` and `load` return: the blocks that were done at that moment.

    Nothing is read from them until it is asked for.

    Attributes:
        name: The experiment, or the trial's module and name.
        cells: The cells, sorted by their parameters.
        params: The names of the trial's parameters.
        metrics: The names in the dict that the trial returns.
        failures: For each cell that lacks seeds because it failed, the latest `error`, with its
            `traceback`, `block` and `seed`.
        timing: `compile_seconds`, `run_seconds` and `blocks_run`; None from `load`.
    """

    def __init__(
        self,
        manifest: Manifest,
        records: Mapping[Cell, CellRecord],
        asked: Mapping[Cell, Sequence[range]],
        blocks: Blocks,
        failures: Mapping[str, Failure],
        timing: Timing | None = None,
    ) -> None:
        self.name = manifest.name
        self.params = list(manifest.params)
        self.metrics = list(manifest.metrics)
        self.cells = in_order(Cell({name: c.params[name] for name in self.params}) for c in asked)
        self.timing = timing
        self._manifest, self._records, self._asked, self._blocks = manifest, records, asked, blocks

        finished = blocks.finished()
        self._seeds: dict[Cell, list[range]] = {}
        self.failures: dict[Cell, Failure] = {}
        for cell in self.cells:
            done = finished.get(cell.id, set()) if cell in records else set()
            stored = union(block_seeds(block, manifest.block_size) for block in done)
            self._seeds[cell] = intersection(asked[cell], stored)
            failure = failures.get(cell.id)
            if failure and failure.block not in done and self.missing(cell):
                self.failures[cell] = failure

    def __repr__(self) -> str:
        return f"<Results of {self.name}: {len(self.cells)} cells, metrics {self.metrics}>"

    def select(self, where: Mapping[str, Sequence[Any]]) -> "Results":
        """Keep some of the cells.

        Args:
            where: The values to keep for each named parameter, such as {"eta": [0.1, 0.3]}.

        Returns:
            The results of the cells that match on every parameter named.
        """
        cells = self.cells
        for name, values in where.items():
            if name not in self.params:
                raise unknown_name("parameter", name, self.params)
            listed = [values] if isinstance(values, str) or np.isscalar(values) else values
            keys = {value_key(canonical(name, tidy(name, value))) for value in listed}
            if absent := keys - {value_key(cell.params[name]) for cell in self.cells}:
                raise ValueError(f"no cell has {name}={absent.pop()[1]}")
            cells = [cell for cell in cells if value_key(cell.params[name]) in keys]
        if where and not cells:
            raise ValueError("no cell has all of these values")
        chosen = copy.copy(self)
        chosen.cells = list(cells)
        chosen.failures = {cell: self.failures[cell] for cell in cells if cell in self.failures}
        return chosen

    def seeds(self, cell: Cell) -> list[range]:
        """Return the seeds of ``cell`` that were requested and are computed, as sorted ranges."""
        return list(self._seeds[cell])

    def missing(self, cell: Cell) -> int:
        """Count the seeds of ``cell`` that were requested and are not computed."""
        return count(self._asked[cell]) - count(self._seeds[cell])

    def shape(self, cell: Cell, metric: str) -> tuple[int, ...]:
        """Return the shape of ``metric`` for one seed of ``cell``; empty if the cell never ran."""
        (name,) = self._names([metric])
        if cell not in self._records:
            return (0,) if self._manifest.is_array(name) else ()
        return tuple(self._records[cell].shapes[name])

    def blocks(
        self, cell: Cell, metrics: Sequence[str] | None = None, seeds: Sequence[range] | None = None
    ) -> Iterator[Metrics]:
        """Read one cell a block at a time, for results too large for memory.

        Args:
            cell: One of `cells`.
            metrics: The names to read; by default all.
            seeds: Ranges of seeds to read; by default all.

        Yields:
            A dict with ``seed`` [n] and each metric [n, ...], for the n seeds of a block.
        """
        names, size = self._names(metrics), self._manifest.block_size
        ranges = self._seeds[cell]
        for block, rows in pieces(
            intersection(ranges, union(seeds)) if seeds is not None else ranges, size
        ):
            numbers = {"seed": as_array(block_seeds(block, size))}
            arrays = numbers | self._blocks.read(cell, block, names)
            yield {name: array[rows] for name, array in arrays.items()}

    def to_numpy(self, cell: Cell, metrics: Sequence[str] | None = None) -> Metrics:
        """Read one cell into arrays.

        Args:
            cell: One of `cells`.
            metrics: The names to read; by default all.

        Returns:
            A dict with ``seed`` [seeds] and each metric [seeds, ...].
        """
        self._warn_if_unfinished([cell])
        return self._gather(cell, self._names(metrics))

    def to_pandas(self, metrics: Sequence[str] | None = None) -> "pd.DataFrame":
        """Read the results into a DataFrame.

        Args:
            metrics: The names to read; by default all.

        Returns:
            A row for each cell and seed, with the parameters, ``seed`` and the metrics. An array
                metric becomes a column of NumPy arrays.
        """
        names = self._names(metrics)
        self._warn_if_unfinished(self.cells)
        parts = {cell: self._gather(cell, names) for cell in self.cells}
        return export.as_frame(self.params, names, parts)

    def to_xarray(self, metrics: Sequence[str] | None = None) -> "xr.Dataset":
        """Read the results into an xarray Dataset. This needs the ``xarray`` extra.

        Args:
            metrics: The names to read; by default all.

        Returns:
            A dataset with a dimension for each varying parameter, for ``seed``, and for each axis
                of a metric. Missing seeds are NaN, as is the end of a curve shorter than the
                others.
        """
        names = self._names(metrics)
        self._warn_if_unfinished(self.cells)
        parts = {cell: self._gather(cell, names) for cell in self.cells}
        return export.as_dataset(self.params, names, parts).assign_attrs(name=self.name)

    def to_csv(self, path: str | os.PathLike[str], metrics: Sequence[str] | None = None) -> None:
        """Write the rows of `to_pandas` as CSV, a block at a time.

        Args:
            path: The file to write. Each entry of an array gets a column, up to 100,000 in all.
            metrics: The names to write; by default all.
        """
        names = self._names(metrics)
        self._warn_if_unfinished(self.cells)
        shapes = {name: [self.shape(cell, name) for cell in self.cells] for name in names}
        blocks = ((cell, block) for cell in self.cells for block in self.blocks(cell, names))
        export.write_csv(path, self.params, shapes, blocks)

    def _names(self, metrics: Sequence[str] | None) -> list[str]:
        if metrics is None:
            return self.metrics
        names = [metrics] if isinstance(metrics, str) else list(dict.fromkeys(metrics))
        for name in names:
            if name not in self.metrics:
                raise unknown_name("metric", name, self.metrics)
        return names

    def _gather(self, cell: Cell, names: list[str]) -> Metrics:
        rows, start = count(self._seeds[cell]), 0
        arrays = {"seed": np.empty(rows, np.int64)}
        for name in names:
            arrays[name] = np.empty((rows, *self.shape(cell, name)), self._manifest.dtype_of(name))
        for block in self.blocks(cell, names):
            for name, part in block.items():
                arrays[name][start : start + len(part)] = part
            start += len(block["seed"])
        return arrays

    def _warn_if_unfinished(self, cells: Sequence[Cell]) -> None:
        if missing := sum(map(self.missing, cells)):
            failed = [cell for cell in cells if cell in self.failures]
            cause = f"; ({failed[0]}) failed: {self.failures[failed[0]]}" if failed else ""
            message = f"the sweep is unfinished: {missing:,} rows are missing{cause}"
            warnings.warn(message, stacklevel=3)


def load(folder: str | os.PathLike[str]) -> Results:
    """Open a sweep's results, finished or not, under any version of JAX or with none.

    If a file under ``requests/`` is lost, its blocks are read whole, with a warning, until the
    sweep runs again.

    Args:
        folder: The ``out`` of `run`.

    Returns:
        The cells and seeds that any call has requested, as far as they are computed now.
    """
    store = Store(folder)
    finished = store.finished()
    if _unrequested(store, finished):
        store = Store(folder)  # A run may have written a request and its blocks meanwhile.
    asked = store.asked()
    if lost := _unrequested(store, finished):
        warnings.warn(
            f"{store.label} has lost the record of which seeds were asked for, so"
            f" {sum(map(len, lost.values())):,} blocks are read whole. Run the sweep again to"
            " restore it, and to compute any seeds that are missing",
            stacklevel=2,
        )
        asked |= {cell: union([*asked.get(cell, ()), *seeds]) for cell, seeds in lost.items()}
    return Results(store.manifest, store.records, asked, store, store.failures)


def _unrequested(store: Store, finished: Mapping[str, set[int]]) -> dict[Cell, list[range]]:
    """The seeds of each stored block that no request covers."""
    size, asked, lost = store.manifest.block_size, store.asked(), {}
    for cell in store.records:
        covered = [blocks_of(seeds, size) for seeds in asked.get(cell, ())]
        blocks = (b for b in finished.get(cell.id, ()) if not any(b in each for each in covered))
        lost[cell] = [block_seeds(block, size) for block in blocks]
    return {cell: seeds for cell, seeds in lost.items() if seeds}


def results_of(store: Store) -> Results:
    """Everything that any call has asked of this store."""
    return Results(store.manifest, store.records, store.asked(), store, store.failures)
