"""Open what a sweep works with: its store, its trial and an executor."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import jax

from jaxlearn.sweep.executors.backend import open_backend
from jaxlearn.sweep.executors.base import Executor
from jaxlearn.sweep.executors.hardware import Host
from jaxlearn.sweep.runner.build import Stamper
from jaxlearn.sweep.runner.options import MAX_BLOCKS, Options, default_block_size, validated
from jaxlearn.sweep.runner.resume import (
    as_stored,
    rebuilt_cells,
    require_same_conditions,
    without_added_parameters,
)
from jaxlearn.sweep.spec.grid import Setting, Trial, expand, is_driver
from jaxlearn.sweep.spec.keys import GENERATOR
from jaxlearn.sweep.spec.seeds import blocks_of
from jaxlearn.sweep.store.folder import Store
from jaxlearn.sweep.store.records import Manifest
from jaxlearn.sweep.trials.driver import Driver
from jaxlearn.sweep.trials.kernel import Programs

_FAR_LARGER = 8  # The user is told if a new store's blocks would be so many times larger.


class Context(NamedTuple):
    """A sweep that is ready to be planned. Nothing has been written.

    Attributes:
        rebuilt: Stored cells outside this call's grid, which serve to check the trial.
        blocks: The blocks that hold the seeds.
        manifest: The conditions of this call, with no columns yet.
    """

    trial: Trial
    options: Options
    runnable: Programs | Driver
    settings: list[Setting]
    rebuilt: list[Setting]
    blocks: range
    manifest: Manifest
    store: Store | None
    executor: Executor
    stamper: Stamper


@contextlib.contextmanager
def open_context(trial: Trial, options: Options) -> Iterator[Context]:
    """Check the arguments against each other and the store, and open the executor."""
    settings = expand(trial, options.grid or {}, options.params or {})
    options, out = validated(trial, options), options.out
    store = Store(out) if out is not None and Store.exists(out) else None
    with open_backend(
        client=options.client,
        devices=options.devices,
        workers=options.workers,
        timeout=options.timeout,
        for_driver=is_driver(trial),
        say=options.progress.say,
    ) as backend:
        manifest = _manifest(trial, options, backend.host, store)
        blocks = _blocks(options.seed_range, manifest.block_size, len(settings))
        if store:
            settings = without_added_parameters(trial, store, settings)
            require_same_conditions(store, manifest, settings)
            settings = [as_stored(setting, store.records) for setting in settings]
        rebuilt = rebuilt_cells(store, settings) if store else []
        sizes = {"block_size": manifest.block_size, "root_seed": manifest.root_seed}
        runnable = (
            Driver(trial, [*settings, *rebuilt], manifest.root_seed)
            if is_driver(trial)
            else Programs(trial, **sizes, platform=backend.host.platform)
        )
        is_remote = options.client is not None
        stamper = Stamper(None if out is None else trial, runnable.identity, is_remote=is_remote)
        yield Context(
            trial=trial,
            options=options,
            runnable=runnable,
            settings=settings,
            rebuilt=rebuilt,
            blocks=blocks,
            manifest=manifest,
            store=store,
            executor=backend.executor_for(runnable),
            stamper=stamper,
        )


def _blocks(seeds: range, block_size: int, cells: int) -> range:
    blocks = blocks_of(seeds, block_size)
    if (total := len(blocks) * cells) > MAX_BLOCKS:
        raise ValueError(
            f"this is {total:,} blocks of {block_size} seeds; the limit is {MAX_BLOCKS:,}. Use"
            " fewer seeds or a larger block size"
        )
    return blocks


def _block_size(trial: Trial, options: Options, host: Host, store: Store | None) -> int:
    """The store's, or else the default."""
    seeds = len(options.seed_range)
    default = default_block_size(trial, host.platform, options.usual_block_sizes, seeds)
    if store is None:
        return default
    if host.platform != "cpu" and default >= _FAR_LARGER * store.manifest.block_size:
        options.progress.say(
            f"this store keeps its blocks of {store.manifest.block_size:,} seeds, which leave most"
            f" of the device idle; a new folder would have blocks of {default:,}"
        )
    return store.manifest.block_size


def _manifest(trial: Trial, options: Options, host: Host, store: Store | None) -> Manifest:
    named = trial if hasattr(trial, "__qualname__") else getattr(trial, "func", type(trial))
    return Manifest(
        name=options.name or f"{named.__module__}:{named.__qualname__}",
        root_seed=options.root_seed,
        block_size=options.block_size or _block_size(trial, options, host, store),
        dtype=jax.dtypes.canonicalize_dtype(float).name,
        generator=GENERATOR + (", partitionable" if jax.threefry_partitionable.value else ""),
        device=host.device,
        versions=host.versions,
        params={},
        metrics={},
    )
