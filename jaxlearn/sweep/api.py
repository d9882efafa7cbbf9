"""`run` and `dry_run`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from jaxlearn.sweep.executors.hardware import Devices
from jaxlearn.sweep.progress import OnStandardError, Silent
from jaxlearn.sweep.results.results import Results
from jaxlearn.sweep.runner.execute import execute
from jaxlearn.sweep.runner.options import Options
from jaxlearn.sweep.runner.preview import Forecast, forecast
from jaxlearn.sweep.spec.grid import Trial
from jaxlearn.sweep.spec.outcome import failed


def run(
    trial: Trial,
    *,
    seeds: int | range,
    grid: Mapping[str, Iterable[Any]] | None = None,
    params: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    root_seed: int = 0,
    block_size: int | None = None,
    workers: int | None = None,
    devices: Devices = None,
    shard: tuple[int, int] | None = None,
    client: Any = None,
    timeout: float | None = None,
    fail_fast: bool = False,
    name: str | None = None,
    progress: bool = True,
    mix_versions: bool = False,
) -> Results:
    """Call `trial(key, **parameters)` for every cell of a grid and every seed.

    A seed has the same key in every cell, so cells can be compared seed by seed. With `out`,
    a second call computes only what is missing there, and refuses to mix unlike results: it
    computes a few stored seeds again, and they must come out as they did.
    For float64, call it inside `jax.enable_x64()`.

    A kernel gets ``seed_key(seed)``, and runs in threads under ``jit`` and ``vmap``. Its numeric
    parameters are JAX scalars of the default precision, which fail ``isinstance(x, float)``. One
    that it uses as a size, compares in Python or does integer arithmetic with is instead compiled
    for each value. Every function is traced again, so a changed global takes effect; your own
    compiled functions keep their caches. Metrics are stored in their dtype.

    A driver gets the seed's number, with some of its low 32 bits flipped if ``root_seed`` is not 0.
    It runs in worker processes with one BLAS thread each, and each seed gets a fresh copy of the
    arguments. It is pickled by value with the globals that it names, so it needs no ``__main__``
    guard. Look functions up in a dict and not in ``globals()``, and register a pytree inside the
    driver, since imports of your module are not repeated. One seed of each new cell runs first to
    find the metrics' shapes, and a warning names any metric that differs when it runs again.
    Numbers are stored as float64, except for flags, float32 and integers beyond 2⁵³.

    A parameter may be a number, text, a flag, None, an enum member, a ``pathlib.Path`` to a file,
    an array, a DataFrame, a scikit-learn estimator, a top-level function, or a dataclass, list,
    dict or ``functools.partial`` of these. A cell is identified by its values, defaults included.
    Numbers are rounded to 12 digits, so 0.1 + 0.2 is 0.3, and 1 is 1.0. To extend a grid over
    arrays or other objects, keep the stored values in it: the check for edits needs at least one
    stored cell that it can rebuild.

    That check hashes a kernel's lowered program and arrays, or a driver's bytecode with your code
    and data and the versions of the packages that it uses, other than jaxlearn. A hash cannot see
    inside a host callback or a library's object. So the check also replays one block in up to three
    cells of a kernel, or three seeds in each growing cell of a driver. Floats must agree to a
    relative 10⁻⁴, or 10⁻⁹ for float64 under x64, and integers and flags exactly. A metric that
    differs between two calls, such as a timing, is ignored.

    Under another build, or on Dask, whose workers may differ, seeds may diverge through rounding.
    Up to 256 seeds of the cell are then compared. They pass if paired t-tests, set for one false
    alarm in 1,000 cells, find no shift in any mean or spread; the same entries are NaN or infinite;
    and either most seeds are equal, or there are at least 16 and the two runs are correlated. Every
    changed program with blocks left is replayed, and up to eight finished ones.

    Stores from version 0.1.0 have no hash of a kernel's source, so only replay can find an edit
    there. The hash can also change without an edit, if a global holds a jaxlearn object whose
    fields have changed. Under another build, ``mix_versions`` then overrides it if replay agrees.

    A sweep opens no socket unless it has a ``client``. On Dask, a kernel is sent as StableHLO, so
    the caller needs no GPU. A driver is sent with your imported modules and a copy of each ``Path``
    parameter, and runs in a subprocess, where Dask cannot disturb ``random.seed``. A block that
    kills every worker that takes it fails alone. A frozen worker is left to Dask's ``worker-ttl``.

    Args:
        trial: A function for one seed that returns a dict of arrays. It is a JAX kernel, or, if
            its first parameter is `seed` or an `int`, a driver in plain Python.
        seeds: How many seeds, counted from 0, or a range of them.
        grid: The values of each parameter that varies. Numbers are traced where the trial
            allows it, so that they share one compiled program.
        params: Parameters that are the same in every cell. Pass a file as a `pathlib.Path`, and
            a change to its content is noticed.
        out: A folder for the results. None keeps them in memory.
        root_seed: Chooses the family of keys.
        block_size: Seeds computed together and stored in one file. The default is the store's,
            or else 16 for a driver and 256 on a CPU. On an accelerator it is the power of two
            from 64 to 16,384 that holds the seeds. It can change a result's last bits.
        workers: Threads for a kernel, or processes for a driver; by default, enough for every
            core. It changes no result.
        devices: A platform, such as "gpu", or a list of devices. By default a kernel uses all
            of JAX's default platform, and a driver the CPU.
        shard: (i, n), to compute only job i's part of n. Jobs count from 0 or from 1.
        client: A Dask client, or its scheduler's address. The workers need no shared disk.
        timeout: Seconds after which a driver's block has failed.
        fail_fast: Whether to stop at the first failure. If not, the other cells and blocks are
            computed, and a warning names what failed.
        name: What reports call the sweep.
        progress: Whether to show progress on standard error.
        mix_versions: Whether to add to a store although another version or build of jaxlearn
            gave other results there. Each file records the version that wrote it.

    Returns:
        The cells and seeds asked for in this call. `load(out)` has those of all calls.

    Raises:
        TrialError: If every cell fails, or one does under `fail_fast`.

    >>> import jax
    >>> def trial(key, *, scale):
    ...     return {"draw": scale * jax.random.normal(key)}
    >>> frame = run(trial, seeds=1000, grid={"scale": [1, 10]}, progress=False).to_pandas()
    >>> list(frame.columns), len(frame)
    (['scale', 'seed', 'draw'], 2000)
    """
    options = Options(
        seeds=seeds,
        grid=grid,
        params=params,
        out=out,
        root_seed=root_seed,
        block_size=block_size,
        workers=workers,
        devices=devices,
        shard=shard,
        client=client,
        timeout=timeout,
        fail_fast=fail_fast,
        name=name,
        mix_versions=mix_versions,
        progress=OnStandardError() if progress else Silent(),
    )
    results = execute(trial, options)
    if results.failures:
        first = failed(*next(iter(results.failures.items())))
        count = f"{len(results.failures)} of {len(results.cells)} cells"
        warnings.warn(f"{count} lack seeds; see .failures. {first}", stacklevel=2)
    return results


def dry_run(trial: Trial, *, seeds: int | range, **options: Any) -> Forecast:
    """Estimate what `run` would cost, by making all of its checks and timing a few blocks.

    Nothing is written to `out`. The blocks come from up to eight cells, so the estimate is rough if
    cells differ much in cost.

    Args:
        trial: The kernel or driver, as for `run`.
        seeds: How many seeds, counted from 0, or a range of them.
        **options: Any other arguments of `run`.

    Returns:
        A `Forecast` of the missing blocks, compiles, memory, disk space and time.
    """
    options["progress"] = OnStandardError() if options.get("progress", True) else Silent()
    return forecast(trial, Options(seeds=seeds, **options))
