"""Whether what a call would compute can join what a store holds."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxlearn.sweep.spec.cells import Cell, is_number, named_object
from jaxlearn.sweep.spec.fingerprint import hash_file
from jaxlearn.sweep.spec.grid import Setting, Trial
from jaxlearn.sweep.store.compatibility import refusal, unlike_conditions, unlike_inputs
from jaxlearn.sweep.store.folder import Store
from jaxlearn.sweep.store.parquet import column_kind
from jaxlearn.sweep.store.records import CellRecord, Manifest


def as_stored(setting: Setting, records: Mapping[Cell, CellRecord]) -> Setting:
    """1 and 1.0 are one cell, so a stored cell goes on with the type that it began with."""
    if (record := records.get(setting.cell)) is None:
        return setting
    numbers = {name: value for name, value in record.params.items() if is_number(value)}
    return Setting(record.cell, setting.arguments | numbers, setting.inputs)


def without_added_parameters(trial: Trial, store: Store, settings: list[Setting]) -> list[Setting]:
    """The settings as cells of a store that was begun before the trial gained some parameters."""
    added = [n for n in getattr(trial, "added_parameters", ()) if n not in store.manifest.params]
    for name in added:
        if any(setting.cell.params[name] is not None for setting in settings):
            raise refusal(store.label, f"it was begun before there was a parameter {name!r}")

    def older(values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name not in added}

    return [Setting(Cell(older(s.cell.params)), older(s.arguments), s.inputs) for s in settings]


def require_same_conditions(store: Store, manifest: Manifest, settings: Sequence[Setting]) -> None:
    """Refuse what differs from the store before the trial is even traced."""
    named = dataclasses.replace(manifest, params=dict.fromkeys(settings[0].cell.params, "text"))
    stored_inputs = ((record.params, record.inputs) for record in store.records.values())
    reason = unlike_conditions(store.manifest, named, "this run's") or unlike_inputs(
        stored_inputs, ((setting.cell.params, setting.inputs) for setting in settings)
    )
    if reason:
        raise refusal(store.label, reason)
    for setting in settings:
        for name, value in setting.cell.params.items():
            kind = store.manifest.params[name]
            if value is not None and kind not in ("text", column_kind(value)):
                raise refusal(
                    store.label, f"its column {name!r} holds {kind}s, and {value!r} is none"
                )


def require_same_metrics(store: Store, manifest: Manifest) -> None:
    """Refuse metrics that the store's columns cannot hold."""
    stored = store.manifest

    def holds(name: str) -> bool:
        same_rank = stored.is_array(name) == manifest.is_array(name)
        return same_rank and np.can_cast(manifest.dtype_of(name), stored.dtype_of(name))

    was, now = stored.metrics, manifest.metrics
    if was.keys() != now.keys() or not all(map(holds, was)):
        raise refusal(store.label, f"its metrics are {was}, and this trial's are {now}")


def rebuilt_cells(store: Store, settings: Sequence[Setting]) -> list[Setting]:
    """A stored cell for each program that this call's cells lack, where one can be rebuilt."""
    covered = {store.records[s.cell].fingerprint for s in settings if s.cell in store.records}
    others = [record for record in store.records.values() if record.fingerprint not in covered]
    finished = store.finished() if others else {}
    others.sort(key=lambda record: bool(finished[record.id]))  # The last of each program is kept.
    return list(_restored({r.fingerprint: r for r in others}.values(), settings))


def _restored(records: Iterable[CellRecord], settings: Sequence[Setting]) -> Iterable[Setting]:
    """Stored cells whose arguments can be put together again from what is at hand."""
    at_hand = {(name, s.cell.params[name]): v for s in settings for name, v in s.arguments.items()}
    for record in records:
        files = {name: Path(str(record.params[name])) for name in record.inputs}
        described = {name: record.params[name] for name in record.objects}
        objects = {n: at_hand.get((n, v), named_object(str(v))) for n, v in described.items()}
        same_files = all(p.is_file() and hash_file(p) == record.inputs[n] for n, p in files.items())
        if same_files and all(value is not None for value in objects.values()):
            paths = {name: files[name] for name in record.paths}
            yield Setting(record.cell, record.params | paths | objects, record.inputs)
