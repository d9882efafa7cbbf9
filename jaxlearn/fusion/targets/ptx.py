"""Compile LLVM IR to NVIDIA's PTX, and launch that from a JAX program."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax

from jaxlearn import __version__
from jaxlearn.fusion.targets.compiling import cached, optimise

TARGET = "__gpu$xla.gpu.ptx"
"""XLA's custom call for a PTX kernel. It is no public interface, so it is tried before use."""

_TRIPLE = "nvptx64-nvidia-cuda"
# The driver compiles PTX for the card at hand, so code for an old card runs on every later one.
_OLDEST_CARD = "sm_60"
# As on a CPU, a subnormal float32 counts as zero. A GPU has no such mode for float64.
_ATTRIBUTES = 'attributes #0 = { nounwind "denormal-fp-math-f32"="preserve-sign,preserve-sign" }'


def call(
    name: str, text: str, blocks: int, threads: int, results: Sequence[jax.ShapeDtypeStruct]
) -> Callable[..., Any]:
    """A JAX function that launches the kernel ``name`` in ``blocks`` blocks of ``threads``."""
    escaped = re.sub(r'["\\\n]', lambda match: f"\\{ord(match[0]):02x}", compiled(text))
    config = (
        f'{{name="{name}", kernel_type="ptx", kernel_data="{escaped}", shared_mem_bytes=0,'
        f" grid_x={blocks}, grid_y=1, grid_z=1, block_x={threads}, block_y=1, block_z=1}}"
    )
    return jax.ffi.ffi_call(
        TARGET, results, custom_call_api_version=2, legacy_backend_config=config
    )


@functools.lru_cache(maxsize=16)  # A sweep lowers its program twice.
def compiled(text: str) -> str:
    """The PTX of a kernel whose text calls its attributes #0."""
    key = repr((__version__, _llvm().llvm_version_info, _TRIPLE, text))
    return cached(key, lambda: _assembly(f"{text}\n{_ATTRIBUTES}").encode()).decode()


def _assembly(text: str) -> str:
    machine = _llvm().Target.from_triple(_TRIPLE).create_target_machine(_OLDEST_CARD, opt=2)
    assembly = machine.emit_assembly(optimise(text, machine))
    return re.sub(r"[ \t]+", " ", re.sub(r"//.*", "", assembly))


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm  # Loading it takes longer than importing a topic should.

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm
