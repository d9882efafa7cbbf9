"""How far a stored sweep has come, from the names of its files."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from jaxlearn.sweep.results.results import results_of
from jaxlearn.sweep.spec.cells import Cell, Value
from jaxlearn.sweep.spec.outcome import Failure
from jaxlearn.sweep.spec.seeds import blocks_of, count, shard_blocks, union
from jaxlearn.sweep.store.folder import Store
from jaxlearn.sweep.store.records import Manifest


class CellStatus(NamedTuple):
    """A cell's counts of seeds, and its failure if that is why some are missing."""

    params: Mapping[str, Value]
    done: int
    missing: int
    failure: Failure | None


class SweepStatus(NamedTuple):
    """A sweep's `blocks`, how many are `missing`, and each unfinished shard "i/n"."""

    complete: bool
    blocks: int
    missing: int
    unrequested: int
    unfinished_shards: list[str]
    cells: list[CellStatus]
    manifest: Manifest


def sweep_status(folder: str | os.PathLike[str]) -> SweepStatus:
    """The sweep in this folder, as it is now."""
    store = Store(folder)
    finished, results = store.finished(), results_of(store)
    blocks = missing = 0
    for cell, ranges in store.asked().items():
        wanted = union(blocks_of(seeds, store.manifest.block_size) for seeds in ranges)
        blocks += count(wanted)
        missing += sum(b not in finished.get(cell.id, ()) for each in wanted for b in each)
    cells = [
        CellStatus(c.params, count(results.seeds(c)), results.missing(c), results.failures.get(c))
        for c in results.cells
    ]
    shards = _unfinished_shards(store, finished) if missing else []
    unrequested = sum(map(len, finished.values())) - (blocks - missing)
    is_complete = blocks > 0 and not missing and not unrequested
    return SweepStatus(is_complete, blocks, missing, unrequested, shards, cells, store.manifest)


def _unfinished_shards(store: Store, finished: Mapping[str, set[int]]) -> list[str]:
    owing = set()
    for request in (request for request in store.requests if request.shards > 1):
        blocks = blocks_of(range(*request.seeds), store.manifest.block_size)
        for rank, params in enumerate(request.cells):
            done = finished.get(Cell(params).id, set())
            for turn in range(min(request.shards, len(blocks))):
                shard = (rank * len(blocks) + turn) % request.shards
                if not done.issuperset(shard_blocks(blocks, rank, shard, request.shards)):
                    owing.add((request.shards, shard))
    return [f"{shard}/{shards}" for shards, shard in sorted(owing)]
