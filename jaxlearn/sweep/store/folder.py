"""Where a sweep's blocks are kept: in a folder, or in memory."""

import contextlib
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from jaxlearn.sweep.spec.cells import Cell
from jaxlearn.sweep.spec.outcome import Failure, Metrics
from jaxlearn.sweep.spec.seeds import union
from jaxlearn.sweep.store import atomic, parquet, records
from jaxlearn.sweep.store.records import CellRecord, Manifest, Record, Request
from jaxlearn.sweep.store.stamps import Stamp

SCRATCH = ".tmp"
RECORD_FOLDERS: dict[str, type] = {"cells": CellRecord, "requests": Request, "failures": Failure}

_SHARD_NAME = re.compile(r"([0-9a-f]{16})-([0-9]{6}|[1-9][0-9]{6,})\.parquet")


class Blocks(Protocol):
    """Finished blocks, by cell and block number."""

    def finished(self) -> dict[str, set[int]]:
        """The blocks that are done now, by cell id."""

    def has(self, cell: Cell, block: int) -> bool:
        """Whether the block is done."""

    def read(self, cell: Cell, block: int, names: Sequence[str]) -> Metrics:
        """The named metrics of a block that is done."""

    def write(self, cell: Cell, block: int, metrics: Metrics) -> None:
        """Keep a block. Threads call this at the same time."""


class MemoryBlocks:
    """Blocks that last as long as the results do."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self._blocks: dict[Cell, dict[int, Metrics]] = {cell: {} for cell in cells}

    def finished(self) -> dict[str, set[int]]:
        return {cell.id: set(blocks) for cell, blocks in self._blocks.items()}

    def has(self, cell: Cell, block: int) -> bool:
        return block in self._blocks[cell]

    def read(self, cell: Cell, block: int, names: Sequence[str]) -> Metrics:
        return {name: self._blocks[cell][block][name].copy() for name in names}

    def write(self, cell: Cell, block: int, metrics: Metrics) -> None:
        self._blocks[cell][block] = metrics


class Store:
    """A folder of write-once files, which is safe against crashes and concurrent runs."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        """Open the store in this folder."""
        self.folder = Path(folder).expanduser().absolute()
        self.label = os.fspath(folder)
        self.manifest = records.read_manifest(Path(folder).expanduser())
        self.requests = list(self._read_all(Request, "requests").values())
        self.records = {r.cell: r for r in self._read_all(CellRecord, "cells").values()}
        self.failures = self._read_all(Failure, "failures")
        for record in self.records.values():
            if not record.fits(self.manifest):
                path = self.folder / f"cells/{record.id}.json"
                raise self.unusable(path, ValueError(records.MISFIT))
        self.new_stamps: dict[Cell, Stamp] = {}  # What `write` puts on each cell's blocks.

    @staticmethod
    def exists(folder: str | os.PathLike[str]) -> bool:
        """Whether a sweep was begun in this folder."""
        return records.has_manifest(Path(folder).expanduser())

    @classmethod
    def create(cls, folder: str | os.PathLike[str], manifest: Manifest) -> "Store":
        """Begin a store. If another launch has just done so, its manifest stands."""
        root = Path(folder).expanduser()
        taken = [name for name in (*RECORD_FOLDERS, "data") if (root / name).exists()]
        if taken and not cls.exists(root):
            advice = records.repair_advice(root) if block_files(root) else "use another folder"
            raise ValueError(f"{root} has a {taken[0]!r} and no sweep's manifest; {advice}")
        (root / SCRATCH).mkdir(parents=True, exist_ok=True)
        atomic.write_once(root / "manifest.json", records.encode(manifest), root / SCRATCH)
        return cls(folder)

    def asked(self) -> dict[Cell, list[range]]:
        """The seeds that any call has asked for, in each cell."""
        asked = defaultdict(list)
        for request in self.requests:
            for params in request.cells:
                asked[Cell(params)].append(range(*request.seeds))
        return {cell: union(ranges) for cell, ranges in asked.items()}

    def add_cells(self, new: Iterable[CellRecord]) -> None:
        """Describe new cells. If another launch has just done so, its records stand."""
        for record in new:
            if record.cell not in self.records:
                path = self._path(f"cells/{record.id}.json")
                atomic.write_once(path, records.encode(record), self.folder / SCRATCH)
                self.records[record.cell] = self._read(CellRecord, path)

    def add_request(self, request: Request) -> None:
        """Note what was asked for."""
        if not (path := self._path(f"requests/{request.id}.json")).exists():
            atomic.write_once(path, records.encode(request), self.folder / SCRATCH)
            self.requests.append(request)

    def add_failure(self, cell_id: str, failure: Failure) -> None:
        """Note a cell's latest failure."""
        path = self._path(f"failures/{cell_id}.json")
        atomic.replace(path, records.encode(failure), self.folder / SCRATCH)
        self.failures[cell_id] = failure

    def remove_failure(self, cell_id: str) -> None:
        """Forget a failure that no longer happens."""
        (self.folder / "failures" / f"{cell_id}.json").unlink(missing_ok=True)
        self.failures.pop(cell_id, None)

    def finished(self) -> dict[str, set[int]]:
        done: dict[str, set[int]] = {cell.id: set() for cell in self.records}
        for path in (self.folder / "data").glob("*.parquet"):
            if (place := parse_block_name(path)) and place[0] in done:
                done[place[0]].add(place[1])
        return done

    def has(self, cell: Cell, block: int) -> bool:
        return self.block_path(cell, block).exists()

    def read(self, cell: Cell, block: int, names: Sequence[str]) -> Metrics:
        path = self.block_path(cell, block)
        try:
            return parquet.decode(
                path.read_bytes(), self.manifest, self.records[cell], block, names
            )
        except ValueError as error:
            raise self.unusable(path, error) from error

    def write(self, cell: Cell, block: int, metrics: Metrics) -> None:
        record, stamp = self.records[cell], self.new_stamps.get(cell, Stamp())
        self.commit(cell, block, parquet.encode(self.manifest, record, block, metrics, stamp))

    def stamp(self, cell: Cell, block: int) -> Stamp:
        """What computed a block that is done."""
        path = self.block_path(cell, block)
        try:
            return parquet.read_stamp(path)
        except ValueError as error:
            raise self.unusable(path, error) from error

    def commit(self, cell: Cell, block: int, content: bytes) -> None:
        """Keep a block that is encoded already."""
        path = self._path(f"data/{self.block_path(cell, block).name}")
        atomic.write_once(path, content, self.folder / SCRATCH)

    def block_path(self, cell: Cell, block: int) -> Path:
        """The file of this block."""
        return self.folder / "data" / f"{cell.id}-{block:06d}.parquet"

    def unusable(self, path: Path, error: Exception) -> ValueError:
        """The error for a damaged or foreign file, which says how to repair the store."""
        return ValueError(
            f"cannot use {Path(self.label) / path.relative_to(self.folder)}: {error}. Run"
            f" `jaxlearn verify {shlex.quote(self.label)} --repair`, and then the sweep again"
        )

    def _path(self, name: str) -> Path:
        """A place to write. Copying a store can lose its empty folders."""
        path = self.folder / name
        for folder in (self.folder / SCRATCH, path.parent):
            if not folder.is_dir():
                folder.mkdir(exist_ok=True)
        return path

    def _read_all(self, kind: type[Record], name: str) -> dict[str, Record]:
        found = {}
        for path in record_files(self.folder / name):
            with contextlib.suppress(FileNotFoundError):  # A run may just have mended a failure.
                found[path.stem] = self._read(kind, path)
        return found

    def _read(self, kind: type[Record], path: Path) -> Record:
        try:
            return records.read(kind, path)
        except ValueError as error:
            raise self.unusable(path, error) from error


def record_files(folder: Path) -> list[Path]:
    """The records in one of a store's folders, without what an editor or a copy has left."""
    return sorted(folder.glob("[0-9a-f]" * 16 + ".json"))


def block_files(folder: Path) -> list[Path]:
    """The files of a store's blocks."""
    return sorted(filter(parse_block_name, (folder / "data").glob("*.parquet")))


def parse_block_name(path: Path) -> tuple[str, int] | None:
    """The cell id and block number in a block file's name, or None if it is no such name."""
    match = _SHARD_NAME.fullmatch(path.name)
    return (match[1], int(match[2])) if match else None
