"""From a trial to a compiled program that computes one block of seeds."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from jaxlearn.fusion import workers
from jaxlearn.sweep.spec.cells import Value, digest
from jaxlearn.sweep.spec.grid import Setting, Trial
from jaxlearn.sweep.spec.keys import key_from_words, words
from jaxlearn.sweep.spec.outcome import Metrics, MetricType
from jaxlearn.sweep.spec.seeds import as_array
from jaxlearn.sweep.trials.base import Identity
from jaxlearn.sweep.trials.tracing import Trace, can_trace, trace_most, without_earlier_traces

_COMPILER_OPTIONS: dict[str, Any] = {
    # By default XLA uses half of an AVX-512 register for the kernels that are not fused.
    "xla_cpu_prefer_vector_width": 512,
    # By default it picks a GPU's matrix products by timing them, and adds scattered terms in any
    # order. Two shards could then give a seed different bits.
    "xla_gpu_deterministic_ops": True,
    # Without this, JAX 0.10 orders those terms by a loop on the host, with a turn for each.
    "xla_gpu_enable_scatter_determinism_expander": True,
}

# A call of LAPACK whose first operand has more axes than a matrix.
_BATCHED_LAPACK = re.compile(r"custom_call @(?:lapack|blas)_.* : \(tensor<(?:\d+x){3}")


@functools.cache
def compiler_options() -> dict[str, Any]:
    """Those of our options that this version of XLA knows."""

    def is_known(name: str) -> bool:
        try:
            jax.jit(lambda: 0).lower().compile({name: _COMPILER_OPTIONS[name]})
        except jax.errors.JaxRuntimeError:
            return False
        return True

    return {name: value for name, value in _COMPILER_OPTIONS.items() if is_known(name)}


@dataclasses.dataclass(frozen=True)
class Binding:
    """What a compiled block is called with, and what its results are called.

    Attributes:
        traced: The parameters that stay arguments, so that their values share the program.
        constants: The arrays that the trial closes over. They are arguments too: XLA would
            otherwise copy them into the program and fold them, slowly.
        exclusive: Whether it must not run in two threads at once.
    """

    traced: tuple[str, ...]
    constants: list[Any]
    metrics: tuple[str, ...]
    root_seed: int
    x64: bool
    exclusive: bool

    def on(self, device: jax.Device) -> "Binding":
        """The same, with the constants on this device."""
        with jax.enable_x64(self.x64):
            return dataclasses.replace(self, constants=jax.device_put(self.constants, device))

    def inputs(self, params: Mapping[str, Value], seeds: range) -> list[Any]:
        """The arguments for one block of one cell."""
        numbers = [params[name] for name in self.traced]
        return [words(as_array(seeds)), words(self.root_seed), *self.constants, *numbers]

    def compute(
        self, executable: jax.stages.Compiled, params: Mapping[str, Value], seeds: range
    ) -> Metrics:
        """Every metric for one block, with the seeds along the first axis."""
        with jax.enable_x64(self.x64):  # Each thread has its own setting.
            arrays = jax.device_get(executable(*self.inputs(params, seeds)))
        return dict(zip(self.metrics, arrays, strict=True))


@dataclasses.dataclass(frozen=True, eq=False)
class Program:
    """A trial with some parameters fixed, traced for a block of seeds.

    Attributes:
        block: The jitted function, and `shapes` its arguments.
        code: A hash of the lowered text.
        fingerprint: A hash of the text and the constants, which is the same on every processor.
        custom_calls: The library routines that the text calls.
    """

    block: Any
    shapes: list[Any]
    binding: Binding
    metric_types: dict[str, MetricType]
    code: str
    fingerprint: str
    custom_calls: frozenset[str]

    def compile(self, device: jax.Device) -> jax.stages.Compiled:
        """The executable for a device. It also serves other programs with the same `code`."""
        with jax.default_device(device):
            lowered: jax.stages.Lowered = self.block.lower(*self.shapes)
            return lowered.compile(compiler_options())


class Programs:
    """The programs of one trial. Settings that differ only in traced numbers share one."""

    def __init__(self, trial: Trial, *, block_size: int, root_seed: int, platform: str) -> None:
        """`platform` is the one that will compute, which this machine need not have."""
        self.platform = platform
        self._trial, self._block_size, self._root_seed = trial, block_size, root_seed
        self._by_traced: dict[tuple[str, ...], dict[tuple[Any, ...], Program]] = {}

    def of(self, setting: Setting) -> Program:
        """The program for this setting, traced now if no earlier one serves."""
        for traced, programs in self._by_traced.items():
            if program := programs.get(_signature(setting, traced)):
                return program
        # One thread, since the blocks already fill the cores.
        with workers.one_thread(), without_earlier_traces():
            trace = trace_most(self._trial, setting.arguments)
        program = _lower(trace, self._block_size, self._root_seed, self.platform)
        traced = program.binding.traced
        self._by_traced.setdefault(traced, {})[_signature(setting, traced)] = program
        return program

    def identity(self, setting: Setting) -> Identity:
        """What shows whether a stored cell was computed by this program."""
        program = self.of(setting)
        return Identity(program.fingerprint, digest(_signature(setting, program.binding.traced)))


def _signature(setting: Setting, traced: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple(
        (
            type(setting.arguments[name]).__name__,
            None if name in traced and can_trace(value) else value,
        )
        for name, value in setting.cell.params.items()
    )


def _lower(trace: Trace, block_size: int, root_seed: int, platform: str) -> Program:
    constants = jax.device_put(list(trace.closed.consts))
    x64 = jax.enable_x64.value
    binding = Binding(tuple(trace.numbers), constants, tuple(trace.metrics), root_seed, x64, False)
    # Shapes alone, so that the program is tied to no device.
    shapes = [
        jax.ShapeDtypeStruct(kind.shape, kind.dtype, weak_type=kind.weak_type)
        for kind in map(jax.typeof, binding.inputs(trace.numbers, range(block_size)))
    ]

    def lower(over_seeds: Callable[..., Any]) -> tuple[Any, str]:
        def block(seeds: jax.Array, root_seed: jax.Array, *inputs: jax.Array) -> Any:
            arrays, numbers = inputs[: len(constants)], inputs[len(constants) :]

            def one_seed(key: jax.Array) -> list[jax.Array]:
                return jax.core.eval_jaxpr(trace.closed.jaxpr, arrays, *numbers, key)

            return over_seeds(one_seed, jax.vmap(key_from_words, (0, None))(seeds, root_seed))

        # With unused inputs pruned, trials that use different ones would have the same text.
        jitted = jax.jit(block, keep_unused=True)
        return jitted, jitted.trace(*shapes).lower(lowering_platforms=(platform,)).as_text()

    # Batched LAPACK waits for the thread pool that it runs on, and jaxlib 0.10 hangs once every
    # core does so. Such a trial takes its seeds one by one; if it batches by itself, it runs alone.
    block, text = lower(lambda one_seed, keys: jax.vmap(one_seed)(keys))
    if _BATCHED_LAPACK.search(text):
        block, text = lower(jax.lax.map)

    hashed = hashlib.sha256(workers.on_any_processor(text).encode())
    hashed.update(repr([*trace.numbers, *trace.metrics]).encode())
    for constant in constants:
        is_key = jax.dtypes.issubdtype(constant.dtype, jax.dtypes.prng_key)
        hashed.update(np.asarray(jax.random.key_data(constant) if is_key else constant).tobytes())
    return Program(
        block=block,
        shapes=shapes,
        binding=dataclasses.replace(binding, exclusive=bool(_BATCHED_LAPACK.search(text))),
        metric_types={name: MetricType(m.shape, m.dtype) for name, m in trace.metrics.items()},
        code=hashlib.sha256(text.encode()).hexdigest(),
        fingerprint=hashed.hexdigest(),
        custom_calls=frozenset(re.findall(r"custom_call @([\w.$]+)", text)),
    )
