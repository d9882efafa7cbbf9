"""A worker process for a driver, as its parent sees it.

The standard pools lose every running task with one dead worker, cannot end a frozen one, and run
the user's script again in each.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxlearn.fusion import workers
from jaxlearn.sweep.spec.cells import Value
from jaxlearn.sweep.spec.outcome import Failure, Metrics
from jaxlearn.sweep.trials.base import SerializedTrial

# Ctrl-C reaches the whole process group, and only the parent should handle it.
_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN);"
    " from jaxlearn.sweep.executors.worker import serve; serve()"
)
# One BLAS thread however many workers there are, since the count can change a result's bits.
_DEFAULTS = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_DEFAULTS["JAXLEARN_FUSION_THREADS"] = "1"  # The workers already fill the cores.
_DEFAULTS["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
_TICK_SECONDS = 0.25
_FROZEN_SECONDS = 5.0


def worker_environment(platform: str) -> dict[str, str]:
    """The variables that make a worker compute as this thread would."""
    # Callbacks, such as `jax.debug.print`, run on the CPU. The first platform is the default.
    platforms = ",".join(dict.fromkeys([platform, "cpu"]))
    return {"JAX_PLATFORMS": platforms, **workers.environment()}


class _Lost(Exception):
    """A worker died or was ended, with the reason."""


class WorkerProcess:
    """One process, which is started when it is needed and again after it is lost."""

    def __init__(
        self,
        serialized: SerializedTrial,
        env: Mapping[str, str],
        timeout: float | None,
        say: Callable[[str], None],
    ) -> None:
        self._parcel, self._env, self._timeout, self._say = serialized, env, timeout, say
        self._process: subprocess.Popen[bytes] | None = None
        self._lock, self._is_closed = threading.Lock(), False

    def compute(self, params: Mapping[str, Value], seeds: range) -> Metrics | Failure:
        """One block. If that loses the process, it gets a second."""
        try:
            return self._try(params, seeds)
        except _Lost as lost:
            self._say(f"a worker {lost}; trying its seeds again")
        try:
            return self._try(params, seeds)
        except _Lost as lost:
            return Failure(f"its worker {lost}, on the second try too")

    def kill(self) -> None:
        """End the process for good. Another thread may be waiting for its reply."""
        with self._lock:
            self._is_closed = True
            if process := self._process:
                process.kill()
                process.wait()

    def release(self) -> None:
        """Forget a process that has ended."""
        process, self._process = self._process, None
        with contextlib.suppress(OSError), process or contextlib.nullcontext():
            pass

    def _try(self, params: Mapping[str, Value], seeds: range) -> Metrics | Failure:
        if self._process is None:
            self._start()
            failure: Failure | None = self._ask(self._parcel, None)
            if failure:
                return failure
        result: Metrics | Failure = self._ask((params, seeds), self._timeout)
        return result

    def _start(self) -> None:
        path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
        env = {**_DEFAULTS, **os.environ, "PYTHONPATH": path, **self._env}
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with self._lock:
            if self._is_closed:
                raise InterruptedError("the sweep has stopped")
            self._process = subprocess.Popen([sys.executable, "-Pc", _PROGRAM], env=env, **pipes)

    def _ask(self, message: Any, timeout: float | None) -> Any:
        process = self._process
        assert process and process.stdin and process.stdout
        with _watched(process, timeout) as verdicts:
            try:
                pickle.dump(message, process.stdin)
                process.stdin.flush()
                return pickle.load(process.stdout)
            except (EOFError, OSError, pickle.UnpicklingError):
                code = process.wait()
        self.release()
        if self._is_closed:
            raise InterruptedError("the sweep has stopped")
        raise _Lost(verdicts[0] if verdicts else _cause_of_death(code))


@contextlib.contextmanager
def _watched(process: "subprocess.Popen[bytes]", timeout: float | None) -> Iterator[list[str]]:
    """Kill the process if it is frozen or late, and then say why in the list."""
    verdicts: list[str] = []
    done = threading.Event()

    def watch() -> None:
        waited = frozen = 0.0  # Counted in ticks, so that a sweep under Ctrl-Z is not late.
        while not verdicts and not done.wait(_TICK_SECONDS):
            waited += _TICK_SECONDS
            frozen = frozen + _TICK_SECONDS if _is_stopped(process.pid) else 0
            if frozen > _FROZEN_SECONDS:
                verdicts.append("was frozen")
            elif timeout and waited > timeout:
                verdicts.append(f"took more than the timeout of {timeout:g} s")
        if verdicts:
            process.kill()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield verdicts
    finally:
        done.set()


def _is_stopped(pid: int) -> bool:
    with contextlib.suppress(ChildProcessError, AttributeError):  # macOS has waitid from 3.13.
        return os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
    return False


def _cause_of_death(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    hint = ", as happens when memory runs out" if -code == signal.SIGKILL else ""
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return f"was killed by {name}{hint}"
