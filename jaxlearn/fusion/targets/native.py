"""Compile LLVM IR for this processor, and register the result with XLA."""

import ctypes
import functools
import threading
from typing import Any

import jax

from jaxlearn import __version__
from jaxlearn.fusion.graph.nodes import Unsupported
from jaxlearn.fusion.targets import handler, lookup
from jaxlearn.fusion.targets.compiling import cached, optimise

SOURCES: dict[str, str] = {}
"""The text of each registered kernel, by name. Another process can `register` it too."""

ONE_LANE = "; one lane"
"""The first line of a kernel that has no vectors of seeds."""

_LOCK = threading.Lock()


def register(name: str, text: str) -> None:
    """Make the handler ``name``, which ``text`` defines, a target for ``jax.ffi.ffi_call``."""
    with _LOCK:
        if name not in SOURCES:
            engine = _engine()
            engine.add_object_file(_compiled(f"{text}\n{_for_this_processor()}"))
            engine.finalize_object()
            function = ctypes.CFUNCTYPE(None)(engine.get_function_address(name))
            jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(function), platform="cpu")
            SOURCES[name] = text


@functools.cache
def vector_registers() -> tuple[int, int]:
    """How many vector registers this processor has, and the bytes in each."""
    llvm = _llvm()
    features, processor = llvm.get_host_cpu_features(), llvm.get_process_triple().split("-")[0]
    if processor in ("aarch64", "arm64"):
        return 32, 16
    if processor != "x86_64" or not (features.get("avx2") and features.get("fma")):
        raise Unsupported("this processor is neither a 64-bit ARM nor an x86 with AVX2 and FMA")
    return (32, 64) if features.get("avx512vl") else (16, 32)


def _for_this_processor() -> str:
    """The end of every kernel's text: the table lookup, and the attributes that it calls #0."""
    attributes = 'nounwind alignstack=64 "prefer-vector-width"="512"'
    if vector_registers() == (16, 32):
        # For Atom, which runs instructions in order, LLVM interleaves independent chains of them.
        # That is also faster on AMD's Zen 3, which looks only a short way ahead.
        attributes += ' "tune-cpu"="atom"'
    return f"{lookup.definition(_features())}\nattributes #0 = {{ {attributes} }}"


def _compiled(text: str) -> Any:
    llvm, is_hurried = _llvm(), jax.config.values["jax_disable_most_optimizations"]
    processor = llvm.get_process_triple(), llvm.get_host_cpu_name(), sorted(_features())
    key = repr((__version__, llvm.llvm_version_info, processor, is_hurried, text))
    return llvm.ObjectFileRef.from_data(cached(key, lambda: _machine_code(text, is_hurried)))


def _machine_code(text: str, is_hurried: bool) -> bytes:
    machine = _machine(0 if is_hurried else 2)
    # With one lane, LLVM may fill the vectors with an array's elements. That reorders no sum.
    module = optimise(text, machine, vectorise=ONE_LANE in text, is_hurried=is_hurried)
    return bytes(machine.emit_object(module))


@functools.cache
def _engine() -> Any:
    """It keeps all compiled code until the process ends, as XLA cannot forget a target."""
    llvm = _llvm()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(_compiled(handler.runtime()))
    return engine


def _features() -> set[str]:
    return {name for name, is_present in _llvm().get_host_cpu_features().items() if is_present}


def _machine(level: int = 2) -> Any:
    llvm = _llvm()
    features = llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), features, opt=level, jit=True)


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm  # Loading it takes longer than importing a topic should.

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm
