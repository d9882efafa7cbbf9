"""Rebuild a store's manifest from its blocks."""

import contextlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from jaxlearn.sweep.spec.cells import digest
from jaxlearn.sweep.store import parquet
from jaxlearn.sweep.store.folder import block_files, parse_block_name
from jaxlearn.sweep.store.records import CellRecord, Manifest
from jaxlearn.sweep.store.stamps import UNSTAMPED_VERSION

_BLOCKS_ASKED = 15
_WHOLE_FIELD = re.compile(r'^ "(\w+)": ("[^"\n]*"|\d+(?=,)|\{[^{}]*\})', re.MULTILINE)


def rebuilt_manifest(root: Path, cells: Mapping[str, CellRecord]) -> Manifest | None:
    """The manifest under which most of a sample of the blocks are sound, if any is."""
    files, found = block_files(root), list[Manifest]()
    for path in files[:: 1 + len(files) // _BLOCKS_ASKED]:
        cell_id, block = parse_block_name(path) or ("", 0)
        with contextlib.suppress(KeyError, OSError, TypeError, ValueError, pa.ArrowException):
            content = path.read_bytes()
            file = pq.ParquetFile(pa.BufferReader(content))
            copy = file.metadata.metadata.get(b"jaxlearn.manifest")
            fields = json.loads(copy) if copy else _inferred(root, file, cells[cell_id])
            parquet.decode(content, manifest := Manifest(**fields), cells[cell_id], block)
            found.append(manifest)
    counts = Counter(map(repr, found))
    return max(found, key=lambda manifest: counts[repr(manifest)], default=None)


def _inferred(root: Path, file: pq.ParquetFile, record: CellRecord) -> dict[str, Any]:
    """For a block with no copy: what is left of the manifest's file, and otherwise the defaults.

    A block's checksums then confirm the root seed and the device. Replay must judge the rest.
    """
    path, kinds = root / "manifest.json", {t: name for name, t in parquet.COLUMN_TYPES.items()}
    text = path.read_text(errors="replace") if path.exists() else ""
    left = {name: json.loads(value) for name, value in _WHOLE_FIELD.findall(text)}
    columns = {field.name: field.type for field in file.schema_arrow}
    params = {name: kinds[kind] for name, kind in columns.items() if name in record.params}
    metrics = {name: _dtype(kind) for name, kind in columns.items() if name in record.shapes}
    # A driver's fingerprint is a short hash, and its metrics are float64 whatever JAX's mode.
    is_kernel = len(record.fingerprint) > len(digest(""))
    is_wide = is_kernel and any(dtype.startswith("float64") for dtype in metrics.values())
    defaults = {
        "name": root.absolute().name,
        "root_seed": 0,
        "dtype": "float64" if is_wide else "float32",
        "generator": "threefry2x32, partitionable",
        "device": "cpu",
        "versions": {"jaxlearn": UNSTAMPED_VERSION},
    }
    shown = {"block_size": file.metadata.num_rows, "params": params, "metrics": metrics}
    return {name: left.get(name, default) for name, default in defaults.items()} | shown


def _dtype(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return f"{_dtype(kind.value_type)}[]"
    return str(pa.array([], kind).to_numpy(zero_copy_only=False).dtype)
