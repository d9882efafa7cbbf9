"""Join the stores of jobs that shared no disk."""

import os
from collections.abc import Sequence

from jaxlearn.sweep.store import parquet
from jaxlearn.sweep.store.compatibility import refusal, unlike_conditions, unlike_inputs
from jaxlearn.sweep.store.folder import Store
from jaxlearn.sweep.store.lineage import Lineage, unlike_trial
from jaxlearn.sweep.store.records import CellRecord


def merge(sources: Sequence[str | os.PathLike[str]], *, out: str | os.PathLike[str]) -> int:
    """Combine the stores of jobs that had no shared disk. Imports no JAX.

    Each block is verified as it is copied, and the sources are unchanged. Incompatible stores are
    refused before anything is written. There is no trial to replay, so the stores must share a
    compiled program, or have the same source and jaxlearn, as the shards of one sweep do.

    Args:
        sources: The folders to merge.
        out: The folder to create or extend.

    Returns:
        The number of blocks copied.
    """
    if isinstance(sources, str | os.PathLike) or not sources:
        raise ValueError("merge takes a list of one or more folders")
    stores = [Store(folder) for folder in sources]
    begun = [Store(out)] if Store.exists(out) else []
    lineages = [Lineage(store) for store in [*begun, *stores]]
    _require_alike(lineages, os.fspath(out))
    target = Store.create(out, stores[0].manifest)
    for store in stores:
        target.add_cells(store.records.values())
    _recheck_after_concurrent_write(target, lineages, os.fspath(out))

    copied = 0
    for store in stores:
        for request in store.requests:
            target.add_request(request)
        for cell_id, failure in store.failures.items():
            target.add_failure(cell_id, failure)
        finished = store.finished()
        for cell, record in store.records.items():
            for block in sorted(finished[cell.id]):
                if not target.has(cell, block):
                    target.commit(cell, block, _verified(store, record, block, target))
                    copied += 1
    return copied


def _recheck_after_concurrent_write(target: Store, lineages: Sequence[Lineage], out: str) -> None:
    """Check again if another launch has written the manifest or a cell first."""
    stores = [lineage.store for lineage in lineages]
    is_ours = target.manifest == stores[0].manifest and all(
        any(store.records.get(cell) == record for store in stores)
        for cell, record in target.records.items()
    )
    if not is_ours:
        _require_alike([*lineages, Lineage(target)], out)


def _verified(store: Store, record: CellRecord, block: int, target: Store) -> bytes:
    """The block's file as it will lie in the target."""
    path = store.block_path(record.cell, block)
    content = path.read_bytes()
    try:
        metrics = parquet.decode(content, store.manifest, record, block)
    except ValueError as error:
        raise store.unusable(path, error) from error
    if (adopted := target.records[record.cell]).fingerprint == record.fingerprint:
        return content
    # A file is tied to its cell's record, which another build has written here.
    return parquet.encode(target.manifest, adopted, block, metrics, store.stamp(record.cell, block))


def _require_alike(lineages: Sequence[Lineage], out: str) -> None:
    first = lineages[0].store
    known = list(first.records.values())
    for place, lineage in enumerate(lineages[1:], 1):
        store = lineage.store
        new = list(store.records.values())
        reason = (
            unlike_conditions(first.manifest, store.manifest, f"{store.label}'s")
            or _unlike_schema(first, store)
            or unlike_inputs(*([(r.params, r.inputs) for r in side] for side in (known, new)))
            or unlike_trial(lineages[:place], lineage)
            or _unlike_shapes(known, new)
        )
        if reason:
            raise refusal(out, f"{first.label} and {store.label} differ: {reason}")
        known += [record for record in new if record.cell not in first.records]


def _unlike_schema(first: Store, other: Store) -> str | None:
    one, two = ([*s.manifest.params.items(), *s.manifest.metrics.items()] for s in (first, other))
    return None if one == two else f"their columns are {dict(one)} and {dict(two)}"


def _unlike_shapes(known: Sequence[CellRecord], new: Sequence[CellRecord]) -> str | None:
    shapes = {record.cell: record.shapes for record in known}
    for record in new:
        if (was := shapes.get(record.cell, record.shapes)) != record.shapes:
            return f"the metrics' shapes are {was} and {record.shapes} (in {record.cell})"
    return None
