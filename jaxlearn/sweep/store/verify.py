"""Check every file of a store, and set aside those that cannot be used."""

import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxlearn.sweep.store import atomic, parquet, records
from jaxlearn.sweep.store.folder import RECORD_FOLDERS, SCRATCH, parse_block_name, record_files
from jaxlearn.sweep.store.records import CellRecord
from jaxlearn.sweep.store.recovery import rebuilt_manifest

QUARANTINE = "quarantine"


class Verdict(NamedTuple):
    """What `verify` found.

    Attributes:
        sound: How many blocks passed every check.
        problems: What is wrong with each file that cannot be used, by its path in the store.
        leftovers: How many unfinished files a killed or running sweep has left. They do no harm.
    """

    sound: int
    problems: dict[str, str]
    leftovers: int


def verify(folder: str | os.PathLike[str], *, repair: bool = False) -> Verdict:
    """Check every record and block in a sweep's folder. Imports no JAX.

    A repair restores the manifest from the copy in each block's file. Files from jaxlearn 0.1.0
    have no copy. For them it takes the columns and block size from the data, and other fields from
    what is left of ``manifest.json``, or else their defaults. The checksums must confirm the root
    seed and device, so nothing is rebuilt if those were lost and were not 0 and ``cpu``. If the
    versions were lost, only replay can show that JAX has changed.

    Args:
        folder: The ``out`` of `run`.
        repair: Whether to move damaged, foreign and stray files into ``quarantine/``, so that the
            next run computes them again, to rebuild the manifest, and to delete temporary files.

    Returns:
        A `Verdict`, with the number of valid blocks and the problem with each unusable file.
    """
    root = Path(folder).expanduser()
    # Listed first: a run in progress writes each block after the record of its cell.
    data = sorted((root / "data").glob("*"))
    problems, cells = {}, {}
    for path, kind in _records(root):
        try:
            record = records.read(kind, path)
        except ValueError as error:
            problems[path] = str(error)
        else:
            if isinstance(record, CellRecord):
                cells[record.id] = record
    manifest, manifest_problem = _manifest(root, cells)
    if manifest_problem:
        problems[root / "manifest.json"] = manifest_problem
    for record in [record for record in cells.values() if not record.fits(manifest)]:
        problems[root / f"cells/{cells.pop(record.id).id}.json"] = records.MISFIT
    sound = 0
    for path in data:
        try:
            _check_block(path, manifest, cells)
            sound += 1
        except ValueError as error:
            problems[path] = str(error)

    leftovers = list((root / SCRATCH).glob("*"))
    if repair:
        for path in filter(os.path.lexists, problems):
            _quarantine(path, root / QUARANTINE)
        if manifest_problem:
            atomic.replace(root / "manifest.json", records.encode(manifest), root)
        for path in leftovers:
            path.unlink(missing_ok=True)
    named = {path.relative_to(root).as_posix(): problem for path, problem in problems.items()}
    return Verdict(sound, named, len(leftovers))


def _manifest(root: Path, cells: dict[str, CellRecord]) -> tuple[records.Manifest, str | None]:
    """The store's manifest; or one that is rebuilt, and what is wrong with the file."""
    try:
        manifest = records.read_manifest(root)
    except (FileNotFoundError, records.DamagedManifest) as error:
        fault = "lost" if isinstance(error, FileNotFoundError) else "damaged"
        if rebuilt := rebuilt_manifest(root, cells):
            return rebuilt, f"it is {fault}, and a repair rebuilds it from the blocks"
        if fault == "lost" and not cells:
            raise
        raise ValueError(
            f"the manifest of {root} is {fault}, and no block shows what it held. Restore it from a"
            " copy, or run the sweep again in another folder"
        ) from error
    if not any(cell.fits(manifest) for cell in cells.values()):
        rebuilt = rebuilt_manifest(root, cells)
        if rebuilt and any(cell.fits(rebuilt) for cell in cells.values()):
            return rebuilt, "it is damaged, and a repair rebuilds it from the blocks"
    return manifest, None


def _records(root: Path) -> Iterator[tuple[Path, type]]:
    for name, kind in RECORD_FOLDERS.items():
        yield from ((path, kind) for path in record_files(root / name))


def _check_block(path: Path, manifest: records.Manifest, cells: dict[str, CellRecord]) -> None:
    if not path.is_file() or not (place := parse_block_name(path)):
        raise ValueError("it is a stray file, which other Parquet readers would take for data")
    cell_id, block = place
    if cell_id not in cells:
        raise ValueError("it belongs to no cell that this sweep has a record of")
    parquet.decode(path.read_bytes(), manifest, cells[cell_id], block)


def _quarantine(path: Path, quarantine: Path) -> None:
    target = quarantine / path.relative_to(quarantine.parent)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(path, f"{target}.{uuid.uuid4().hex[:8]}" if target.exists() else target)
