"""The CPU as a target: a tile of seeds fills the vector lanes, and threads share the tiles."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxlearn.fusion.emit.allocation import ALIGNMENT, Allocator, Arena
from jaxlearn.fusion.emit.code import INDEX, Code, Element, where
from jaxlearn.fusion.emit.memory import Buffer
from jaxlearn.fusion.graph.dependence import dependents
from jaxlearn.fusion.graph.nodes import Graph, Unsupported
from jaxlearn.fusion.kernel import PREFIX, Layout, emit_kernel, kernel_name
from jaxlearn.fusion.targets import handler, native

# Two vectors a value keep the processor busy while each waits for its previous result.
_VECTORS_A_VALUE = 2
_MOST_BYTES_IN_CACHE = 2**17  # Past it, one array in two vectors crowds the second-level cache.
_MOST_THREAD_BYTES = 2**26
_MOST_SEED_BYTES = 2**30

_CALL = re.compile(rf"(@{PREFIX}\w+)_\w+(.*tensor<)\d+(xui8>)")


class Kernel(NamedTuple):
    """A program in LLVM IR, with what its launch needs."""

    name: str
    text: str
    seeds: int
    threads: int
    job_bytes: int
    thread_bytes: int

    def launch(
        self, operands: Sequence[jax.Array], results: Sequence[jax.ShapeDtypeStruct]
    ) -> list[jax.Array]:
        """Call the kernel from a JAX program."""
        native.register(self.name, self.text)
        scratch_bytes = self.job_bytes + self.threads * self.thread_bytes
        call = jax.ffi.ffi_call(self.name, [*results, jax.ShapeDtypeStruct((scratch_bytes,), "u1")])
        return list(call(np.array([self.seeds, self.threads], np.int32), *operands)[:-1])


def kernel(graph: Graph, layout: Layout, lanes: int | None, threads: int) -> Kernel:
    """The kernel with these lanes, or else with as many as are fastest and fit in memory."""
    lanes = lanes or _best_lanes(graph, layout, threads)
    result = _emit(graph, layout, lanes, threads)
    while result.thread_bytes > _MOST_THREAD_BYTES and lanes > 1:
        lanes = max(1, lanes >> (result.thread_bytes // _MOST_THREAD_BYTES).bit_length())
        result = _emit(graph, layout, lanes, threads)
    if result.thread_bytes > _MOST_SEED_BYTES:
        raise Unsupported(f"it has too much state a seed: {result.thread_bytes:,} bytes")
    return result


def on_any_processor(stablehlo: str) -> str:
    """A lowered program without its kernels' second hash and scratch size, which lanes change."""
    return _CALL.sub(r"\1\2\3", stablehlo)


def _best_lanes(graph: Graph, layout: Layout, threads: int) -> int:
    seeds, (_, vector_bytes) = layout.seeds, native.vector_registers()
    floats = [v for op in graph.main.walk() for v in op.outputs if v.dtype.kind == "f"]
    one_vector = vector_bytes // max((v.dtype.itemsize for v in floats), default=4)
    largest = max((v.size for v in dependents(graph.main, layout.mapped(graph))), default=0)
    fits_in_cache = largest * _VECTORS_A_VALUE * vector_bytes <= _MOST_BYTES_IN_CACHE
    if fits_in_cache and seeds >= _VECTORS_A_VALUE * one_vector * threads:
        return _VECTORS_A_VALUE * one_vector
    return min(one_vector, 1 << (seeds - 1).bit_length())


def _tiles(code: Code, seeds: Element) -> Iterator[Element]:
    """A loop that takes tiles until none is left. The last tile repeats the last seed."""
    with code.repeat() as go_on_if:
        taken = code.assign(f"atomicrmw add ptr %next_tile, i32 {code.lanes} monotonic")
        go_on_if((first := Element(code, taken, INDEX, False)) < seeds)
        wanted = code.lane_numbers() + first
        yield where(wanted < seeds, wanted, seeds - 1)


def _emit(graph: Graph, layout: Layout, lanes: int, threads: int) -> Kernel:
    code = Code(lanes, *native.vector_registers())
    allocator, pointers = Allocator(code, Arena("%scratch")), list[str]()

    def next_pointer() -> str:
        slot = code.assign(f"getelementptr ptr, ptr %addresses, i64 {len(pointers)}")
        pointers.append(code.assign(f"load ptr, ptr {slot}"))
        return pointers[-1]

    seeds = Buffer(code, next_pointer(), (1,), INDEX, False).load((0,))

    emit_kernel(graph, layout, code, allocator, next_pointer, _tiles(code, seeds))
    job_bytes = handler.JOB_BYTES + 8 * (len(pointers) + 1)
    job_bytes += -job_bytes % ALIGNMENT
    text = "\n".join(
        [
            native.ONE_LANE if lanes == 1 else "",
            *code.header.values(),
            "define private void @tiles(ptr %addresses, ptr noalias %scratch, ptr %next_tile) #0 {",
            code.body(),
            "ret void\n}",
        ]
    )
    thread_bytes = allocator.scratch.size
    name = kernel_name(graph, layout, f"{text}{job_bytes} {thread_bytes}")
    text += handler.entry(name, "@tiles", job_bytes, thread_bytes)
    threads = min(threads, -(-layout.seeds // lanes))
    return Kernel(name, text, layout.seeds, threads, job_bytes, thread_bytes)
