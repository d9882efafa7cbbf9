"""One short rule for each JAX primitive. Importing a module here registers its rules.

To support another primitive, add a function under ``@rule``, and compare it with XLA by
``assert_as_on_xla`` in ``tests/fusion``. With one lane, that also runs the GPU's code on the CPU.
Rules write each fused multiply-add explicitly, since LLVM may not contract operations. After a
change to ``emit/``, run many random programs:

    JAXLEARN_RANDOM_PROGRAMS=500 pytest tests/fusion/test_random_programs.py
"""

from jaxlearn.fusion.rules import (  # noqa: F401
    control,
    elementwise,
    indexing,
    linalg,
    products,
    reductions,
    shapes,
    sorting,
)
from jaxlearn.fusion.rules.registry import PARAMETERS, RULES

__all__ = ["PARAMETERS", "RULES"]
