"""Files that appear whole or not at all.

Each is written under ``.tmp/``, flushed to disk, and hard-linked into place, or renamed where hard
links fail.
"""

import contextlib
import errno
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.ENOTSUP, errno.EXDEV)


def write_once(path: Path, content: bytes, scratch: Path) -> None:
    """Create `path` with this content, unless it exists: the first of two writers wins.

    Args:
        scratch: A folder for the unfinished file.
    """
    with _flushed(path, content, scratch) as unfinished:
        try:
            os.link(unfinished, path)
        except FileExistsError:
            pass
        except OSError as error:
            if (
                error.errno == errno.ENOENT and not unfinished.exists()
            ):  # A concurrent repair deleted it.
                write_once(path, content, scratch)
            elif error.errno not in _NO_HARD_LINKS:
                raise
            elif not path.exists():  # Mounted buckets and FAT can only rename.
                _move(unfinished, path, content)


def replace(path: Path, content: bytes, scratch: Path) -> None:
    """Give `path` this content: the last of two writers wins."""
    with _flushed(path, content, scratch) as unfinished:
        _move(unfinished, path, content)


def _move(unfinished: Path, path: Path, content: bytes) -> None:
    try:
        unfinished.replace(path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with _flushed(path, content, path.parent) as beside:  # The folder is on another disk.
            beside.replace(path)


@contextlib.contextmanager
def _flushed(path: Path, content: bytes, scratch: Path) -> Iterator[Path]:
    unfinished = scratch / f".{uuid.uuid4().hex}"  # Parquet readers pass over a name with a dot.
    try:
        with unfinished.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        yield unfinished
    except OSError as error:  # A full disk names no file, and the scratch name would mean nothing.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with contextlib.suppress(OSError):
            unfinished.unlink()
