"""Install the development tools into .venv, and run the linters and the tests.

check.py [STAGE ...] [ARGUMENTS FOR PYTEST]

The stages are lint and tests, which run by default; quick, a small part of the tests; and
optimised, wheel and lowest, which repeat some tests under other flags and other versions.
"""

import os
import sys
from itertools import takewhile
from unittest import mock

from check_lowest import check_lowest
from check_wheel import check_wheel
from environment import install, run

STAGES = "lint", "tests", "quick", "optimised", "wheel", "lowest"

# Each topic against its independent reference.
QUICK = """
    core/test_nodes bandits/test_updates fusion/test_lookup loo/test_references active/test_learners
    hypotheses/test_dimensions selective/test_slack teaching/test_sets clustering/test_halving
    sweep/test_store report/test_summary tables/test_reading cli/test_values test_public_api
""".split()  # noqa: SIM905

# The three main kernels. The other stages turn XLA's optimiser down, and users do not.
OPTIMISED = (
    "bandits/test_policies",
    "loo/test_references",
    "active/test_splitting",
    "active/test_bit_counts",
)


if __name__ == "__main__":
    named = list(takewhile(STAGES.__contains__, sys.argv[1:]))
    stages = named or ["lint", "tests"]
    pytest = ("pytest", "--quiet", "--numprocesses", "2", *sys.argv[1 + len(named) :])
    by_file = (*pytest, "--dist", "loadfile")  # A file's tests share compiled programs.
    install(".[dev]")
    if "lint" in stages:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        run("lint-imports")
        run("mkdocs", "build")
    if "quick" in stages:
        run(*by_file, *(f"tests/{name}.py" for name in QUICK))
    if "tests" in stages:
        run(*by_file)
    if "optimised" in stages:
        with mock.patch.dict(os.environ, XLA_FLAGS=""):
            run(*by_file, *(f"tests/{name}.py" for name in OPTIMISED))
    if "wheel" in stages:
        check_wheel(pytest)
    if "lowest" in stages:
        check_lowest(pytest)
