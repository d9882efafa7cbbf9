"""Use the built wheel from another folder, with the newest Python at hand and its newest JAX."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from check_h100 import check_h100
from environment import PIP_INSTALL, ROOT, run

# The kernels' and the sweep's tests that a new JAX or Python is likeliest to break.
TESTS = """
    test_contract core/test_nodes core/test_sampling
    fusion/test_arrays fusion/test_control fusion/test_gpu fusion/test_random
    fusion/test_transformations
    released/test_players released/test_stores
    bandits/test_play loo/test_derivatives loo/test_sizes active/test_splitting
    active/test_bit_counts bandits/test_contexts
    sweep/test_own_code sweep/test_running sweep/test_scaling sweep/test_store
""".split()  # noqa: SIM905


def newest_python() -> Path:
    """Among this one, those on PATH, and pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    folders = [*map(Path, os.get_exec_path()), *pyenv.glob("versions/3.*/bin")]
    found = {sys.version_info.minor: Path(sys.executable)}
    for path in (path for folder in folders for path in folder.glob("python3.*")):
        # pyenv's shims have every version's name, and run only the one that is selected.
        if (minor := re.fullmatch(r"python3\.(\d+)", path.name)) and path.parent.name != "shims":
            found.setdefault(int(minor[1]), path)
    return found[max(found)]


def check_wheel(pytest: tuple[str, ...]) -> None:
    """Exit if the main job fails with the base dependencies alone, or if `TESTS` do.

    Then compile for an H100.
    """
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        run("python", "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", name, ".")
        subprocess.run([newest_python(), "-m", "venv", place / "clean"], check=True)
        as_a_user = partial(run, folder=place / "clean", cwd=place)
        as_a_user(*PIP_INSTALL, *map(str, place.glob("*.whl")))
        as_a_user("python", "-c", "import jax, sys; print(sys.version, 'JAX', jax.__version__)")
        as_a_user("jaxlearn", "run", "regret", "-o", "out", "--grid", "policy=exp3,green")
        as_a_user("jaxlearn", "report", "out", "--figure", "regret.png", "--table", "regret.tex")

        # Away from the source, so that the tests import the wheel.
        shutil.copytree(ROOT / "tests", place / "tests")
        shutil.copy(ROOT / "pyproject.toml", place)
        as_a_user(*PIP_INSTALL, "hypothesis", "pytest", "pytest-xdist", "scikit-learn")
        as_a_user(*pytest, *(f"tests/{name}.py" for name in TESTS))
        check_h100(as_a_user, pytest, is_newest=True)
