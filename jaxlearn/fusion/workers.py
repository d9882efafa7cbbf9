"""What a runner needs to compute in threads and processes of its own."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping

from jaxlearn.fusion import gpu_check, settings
from jaxlearn.fusion.settings import is_enabled
from jaxlearn.fusion.targets import cpu, cuda, native

__all__ = [
    "environment",
    "exporting_native_calls",
    "gpu_checked_elsewhere",
    "gpu_objection",
    "install",
    "is_enabled",
    "on_any_processor",
    "one_thread",
    "sources",
]


def one_thread() -> contextlib.AbstractContextManager[None]:
    """A function that is traced meanwhile runs on the thread that calls it."""
    context: contextlib.AbstractContextManager[None] = settings.threads(1)
    return context


def environment() -> dict[str, str]:
    """The variable that makes a child process fuse just if this thread does."""
    if not is_enabled():
        return {"JAXLEARN_FUSION": "0"}
    return {"JAXLEARN_FUSION": "1" if settings.gpu_objection.value == "" else ""}


def gpu_objection() -> str:
    """Why fused code must not run on this machine's GPU; empty if it may."""
    return gpu_check.objection() if is_enabled() else "fusion is disabled"


def gpu_checked_elsewhere(objection: str) -> contextlib.AbstractContextManager[None]:
    """Programs that are lowered meanwhile are for a machine with this `gpu_objection`."""
    context: contextlib.AbstractContextManager[None] = settings.gpu_objection(objection)
    return context


def on_any_processor(stablehlo: str) -> str:
    """A lowered program without the parts that depend on the processor or the compiler."""
    return cuda.on_any_processor(cpu.on_any_processor(stablehlo))


@contextlib.contextmanager
def exporting_native_calls() -> Iterator[None]:
    """``jax.export`` keeps fused calls. Whoever runs its result must `install` their `sources`."""
    with settings.exports_native_calls(True):
        yield


def sources(custom_calls: Iterable[str]) -> dict[str, str]:
    """The code of those of a program's custom calls that are fused kernels."""
    return {name: native.SOURCES[name] for name in custom_calls if name in native.SOURCES}


def install(sources: Mapping[str, str]) -> None:
    """Compile another process's kernels for this processor."""
    for name, text in sources.items():
        native.register(name, text)
