"""The key of each seed."""

import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxlearn.core.sizes import as_size
from jaxlearn.sweep.spec.seeds import SEED_LIMIT

GENERATOR = "threefry2x32"


def seed_key(seed: int, root_seed: int = 0) -> Array:
    """Return the key that a sweep passes to a kernel for this seed, in every cell.

    Args:
        seed: The seed's number.
        root_seed: The ``root_seed`` of the sweep.

    Returns:
        A Threefry key: the root's, folded with the high and then the low 32 bits of ``seed``.

    >>> seed_key(7) == seed_key(2**32 + 7)
    Array(False, dtype=bool)
    """
    seed = as_size("seed", seed, least=0, most=SEED_LIMIT)
    root_seed = as_size("root_seed", root_seed, least=0, most=SEED_LIMIT)
    return key_from_words(words(seed), words(root_seed))


def words(numbers: ArrayLike) -> np.ndarray:
    """The high and low 32 bits, [..., 2]. They are split here because JAX drops the high ones."""
    return np.stack(np.divmod(np.asarray(numbers, np.int64), 2**32), axis=-1).astype(np.uint32)


def key_from_words(seed: Array | np.ndarray, root_seed: Array | np.ndarray) -> Array:
    """`seed_key` for the `words` of both numbers, which may be traced."""
    root = jax.random.wrap_key_data(jax.numpy.asarray(root_seed), impl=GENERATOR)
    return jax.random.fold_in(jax.random.fold_in(root, seed[0]), seed[1])
