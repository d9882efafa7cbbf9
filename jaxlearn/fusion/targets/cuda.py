"""An NVIDIA GPU as a target: each thread runs a seed from start to end, in one launch."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax

from jaxlearn.fusion.emit.allocation import ALIGNMENT, Allocator, Arena
from jaxlearn.fusion.emit.code import INDEX, Code, Element
from jaxlearn.fusion.emit.memory import Buffer, variable
from jaxlearn.fusion.graph.nodes import Graph, Unsupported
from jaxlearn.fusion.graph.sharing import split
from jaxlearn.fusion.kernel import PREFIX, Layout, emit_kernel, kernel_name
from jaxlearn.fusion.targets import ptx

_WARP, _THREADS_A_BLOCK = 32, 128
_REGISTERS_FOR_SUMS = 104  # of a thread's 255
_MOST_POINTERS = 512  # A kernel's parameters have 4 KiB.

# XLA spreads an operation over many threads, which wins if a loop computes a larger array.
_MOST_ELEMENTS_IN_A_LOOP = 2**14
_IN_PLACE = "dynamic_update_slice", "scatter"
_SCRATCH_BYTES = 2**31  # If all seeds would need more, each thread takes several in turn.
_FEWEST_THREADS = 1024  # If fewer threads fit in that memory and more seeds wait, XLA is used.
_COPIES_OF_RESULTS = 2  # These do not count as a seed's state, since XLA needs that memory too.

# The driver sets local memory aside for every thread that a card can hold, outside JAX's pool.
_LOCAL_BYTES, _LARGEST_LOCAL_BYTES = 2**12, 2**10
_LARGEST_REPEATED = 256  # If a shared array is larger, a kernel of its own computes it once.

_CALL = re.compile(rf'(name=\\22{PREFIX}\w+)_\w+[^"]*"')


class Kernel(NamedTuple):
    """A program in LLVM IR. Its parameters are the operands, results and scratch memory.

    Attributes:
        threads: In each of the ``blocks``.
        shared_work: A kernel that runs first, and its results, which are the last operands.
    """

    name: str
    text: str
    blocks: int
    threads: int
    scratch_bytes: int
    shared_work: tuple["Kernel", list[jax.ShapeDtypeStruct]] | None = None

    def launch(
        self, operands: Sequence[jax.Array], results: Sequence[jax.ShapeDtypeStruct]
    ) -> list[jax.Array]:
        """Call the kernel from a JAX program."""
        if self.shared_work:
            first, types = self.shared_work
            operands = [*operands, *first.launch(operands, types)]
        scratch = jax.ShapeDtypeStruct((self.scratch_bytes,), "u1")
        call = ptx.call(self.name, self.text, self.blocks, self.threads, [*results, scratch])
        return list(call(*operands)[:-1])


def kernel(graph: Graph, layout: Layout) -> Kernel:
    """Raises `Unsupported` if a seed is too large for one thread."""
    loops = (op for op in graph.main.walk() if op.name in ("scan", "while"))
    steps = (op for loop in loops for block in loop.blocks for op in block.walk() if not op.blocks)
    for value in (v for op in steps if not op.name.startswith(_IN_PLACE) for v in op.outputs):
        if value.size > _MOST_ELEMENTS_IN_A_LOOP:
            raise Unsupported(f"a loop computes an array of shape {value.shape}, too large to gain")
    parts = split(graph, layout.mapped(graph), _LARGEST_REPEATED)
    if parts is None:
        return _emit(graph, layout, layout.seeds)
    types = [jax.ShapeDtypeStruct(value.shape, value.dtype) for value in parts[0].main.outputs]
    first = _emit(parts[0], layout, seeds=1)
    return _emit(parts[1], layout, layout.seeds)._replace(shared_work=(first, types))


def on_any_processor(stablehlo: str) -> str:
    """A lowered program without its kernels' PTX, which changes with the version of LLVM."""
    return _CALL.sub(r'\1"', stablehlo)


def _emit(graph: Graph, layout: Layout, seeds: int) -> Kernel:
    """The kernel for the layout's first ``seeds``."""
    code, parameters = Code(1, _REGISTERS_FOR_SUMS, register_bytes=4), list[str]()
    inputs = len(layout.partial_levels) + len(graph.main.inputs)

    def next_pointer() -> str:
        name, access = f"%array{len(parameters)}", "readonly" * (len(parameters) < inputs)
        parameters.append(f"ptr noalias align 16 {access} {name}")
        return name

    warp = min(_WARP, seeds)
    allocator = _WarpAllocator(code, warp, _widest_item(graph))
    emit_kernel(graph, layout, code, allocator, next_pointer, _seeds_in_turn(code, seeds))
    if len(parameters) >= _MOST_POINTERS:
        raise Unsupported(f"it has {len(parameters):,} arguments and results, too many for a GPU")

    warp_bytes = allocator.scratch.size
    results = sum(value.size for value in graph.main.outputs) * allocator.slot
    state = warp_bytes // warp - _COPIES_OF_RESULTS * results
    if state * min(seeds, _FEWEST_THREADS) > _SCRATCH_BYTES:
        raise Unsupported(f"it has too much state a seed: {state:,} bytes")
    threads = min(_THREADS_A_BLOCK, seeds + -seeds % warp)
    block_bytes = max(warp_bytes, warp * allocator.slot) * (threads // warp)
    blocks = min(-(-seeds // threads), max(1, _SCRATCH_BYTES // block_bytes))
    definition = f"""({", ".join(parameters)}, ptr noalias align 16 %all_scratch) #0 {{
%local = alloca [{allocator.local.size} x i8], align 16
%block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
%in_block = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
%before = mul i32 %block, {threads}
%thread = add i32 %before, %in_block
%threads = mul i32 {blocks}, {threads}
%warp = udiv i32 %thread, {warp}
%lane = urem i32 %thread, {warp}
%of_warp = getelementptr inbounds [{warp_bytes} x i8], ptr %all_scratch, i32 %warp
%scratch = getelementptr inbounds [{allocator.slot} x i8], ptr %of_warp, i32 %lane
{code.body()}
ret void
}}
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
"""
    name = kernel_name(graph, layout, definition)
    text = "\n".join([*code.header.values(), f"define ptx_kernel void @{name}{definition}"])
    return Kernel(name, text, blocks, threads, blocks * block_bytes)


class _WarpAllocator(Allocator):
    """Lays arrays out so that the threads of a warp read one stretch of memory together.

    The hardware does so by itself for local memory. In scratch memory the threads have their slots
    in turn. Every dtype takes a whole slot, so that two threads never share a byte, even if they
    are at different places in the code.
    """

    def __init__(self, code: Code, warp: int, slot: int) -> None:
        # Gaps are whole rows of slots, so that no array starts in another thread's slot.
        super().__init__(code, Arena("%scratch", math.lcm(ALIGNMENT, warp * slot)))
        self.slot, self.local, self._warp = slot, Arena("%local"), warp
        self.arenas.append(self.local)

    def place(self, buffer: Buffer, length: int) -> None:
        if length <= _LARGEST_LOCAL_BYTES and self.local.first_gap(length).stop <= _LOCAL_BYTES:
            self.local.place(buffer, length)
        else:
            row_bytes = self._warp * self.slot
            buffer.spacing = row_bytes // buffer.dtype.itemsize
            self.scratch.place(buffer, math.prod(buffer.shape) * row_bytes)

    def copies_arguments(self) -> bool:
        return self._warp > 1


def _widest_item(graph: Graph) -> int:
    """In bytes. Some rules keep int32 positions beside a graph's own values."""
    values = [*graph.main.inputs, *(value for op in graph.main.walk() for value in op.outputs)]
    return max([INDEX.itemsize, *(value.dtype.itemsize for value in values)])


def _seeds_in_turn(code: Code, seeds: int) -> Iterator[Element]:
    """A loop over this thread's seeds. A thread past the last seed has none."""
    upcoming = variable(Element(code, "%thread", INDEX, False), False)
    with code.repeat() as go_on_if:
        go_on_if((seed := upcoming.load()) < seeds)
        yield seed
        upcoming.store((), seed + Element(code, "%threads", INDEX, False))
