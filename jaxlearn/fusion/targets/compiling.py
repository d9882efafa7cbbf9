"""What all targets share in compiling: LLVM's optimisation passes, and the cache on disk."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from jaxlearn.core.output import replacing

# LLVM's usual passes take about 5 ms a loop. A program of very many loops over arrays, such as a
# fit, runs as fast after these few.
_MOST_BRANCHES_OPTIMISED = 100
_ESSENTIAL_PASSES = "always_inliner sroa simplify_cfg loop_rotate instruction_combine simplify_cfg"

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cached(key: str, compile_now: Callable[[], bytes]) -> bytes:
    """The machine code that ``key`` stands for. It uses JAX's persistent cache, if on.

    A damaged entry is compiled again.
    """
    folder, settings = jax.config.values["jax_compilation_cache_dir"], jax.config.values
    if not folder or "://" in folder or not settings["jax_enable_compilation_cache"]:
        return compile_now()
    path = Path(folder, "jaxlearn-fused", hashlib.sha256(key.encode()).hexdigest())
    with contextlib.suppress(OSError):
        entry = path.read_bytes()
        if hashlib.sha256(code := entry[_CHECKSUM_BYTES:]).digest() == entry[:_CHECKSUM_BYTES]:
            return code
    code = compile_now()
    with contextlib.suppress(OSError), replacing(path) as file:
        file.write(hashlib.sha256(code).digest() + code)
    return code


def optimise(text: str, machine: Any, *, vectorise: bool = False, is_hurried: bool = False) -> Any:
    """The module that ``text`` defines, ready for ``machine`` to turn into its own code."""
    import llvmlite.binding as llvm

    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = False  # The emitter has unrolled the short loops.
    options.loop_vectorization = options.slp_vectorization = vectorise
    builder = llvm.create_pass_builder(machine, options)
    if is_hurried or text.count("br i1") > _MOST_BRANCHES_OPTIMISED:
        passes = llvm.create_new_module_pass_manager()
        for name in _ESSENTIAL_PASSES.split():
            getattr(passes, f"add_{name}_pass")()
    else:
        passes = builder.getModulePassManager()
    passes.run(module, builder)
    return module
