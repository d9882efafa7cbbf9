"""A user's family, behind the methods that kernels call."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxlearn.core.checks import Flag, as_array, is_traced, require_finite
from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.family import Family, Site, in_dtype

_MOST_DIMENSIONS = 100_000
_TRIED = 32


@jax.tree_util.register_static
class Own(Family):
    """It is static under ``jit``. Only a family that cannot change shares a compiled program."""

    def __init__(self, family: Any) -> None:
        missing = [name for name in ("dim", "sample", "predict") if not hasattr(family, name)]
        if missing or isinstance(family, type):
            raise TypeError(
                "family must be one such as Stumps(dim=8), or an object with dim, sample(key) and "
                f"predict(h, x); got {family!r}"
            )
        self.family, self.dim = family, as_size("family.dim", family.dim, most=_MOST_DIMENSIONS)
        self.has_distance = hasattr(family, "distance")
        self._identity = (type(family), family) if _is_value(family) else object()
        self._shapes = jax.eval_shape(lambda key: family.sample(key), jax.random.key(0))
        self._require_labels()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Own) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def sample(self, key: jax.Array, dtype: DTypeLike = float) -> Any:
        return in_dtype(jax.tree.map(jnp.asarray, self.family.sample(key)), dtype)

    def checked(self, name: str, h: Any, *axes: str) -> tuple[Any, Flag]:
        structure: Any = jax.tree.structure(self._shapes)
        shapes = jax.tree.leaves(self._shapes)
        try:
            parts = [as_array(name, part, "...") for part in structure.flatten_up_to(h)]
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must be built like the family's samples: {error}") from None
        stacked, ok = parts[0].shape[: len(axes)], True
        for part, like in zip(parts, shapes, strict=True):
            if part.shape != (*stacked, *like.shape) or len(stacked) < len(axes):
                expected = ", ".join(map(str, (*axes, *like.shape)))
                raise ValueError(f"a part of {name} must have shape [{expected}]; got {part.shape}")
            ok &= require_finite(name, part)  # type: ignore[assignment]
        typed = [jnp.asarray(part, like.dtype) for part, like in zip(parts, shapes, strict=True)]
        return structure.unflatten(typed), ok

    def is_positive(self, h: Any, x: jax.Array) -> jax.Array:
        return self.family.predict(h, x) > 0

    def distance(self, h: Any, g: Any) -> jax.Array:
        return self.family.distance(h, g)

    @property
    def moves(self) -> int:
        return int(hasattr(self.family, "neighbour"))

    def neighbour(self, h: Any, move: jax.Array, scale: jax.Array, site: Site) -> Any:
        return self.proposal(h, jax.random.key(move, impl="threefry2x32"), scale)

    def proposal(self, h: Any, key: jax.Array, scale: jax.Array) -> Any:
        other = self.family.neighbour(key, h, scale) if self.moves else self.family.sample(key)
        return jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), other, h)

    def _require_labels(self) -> None:
        """Scores or a third label would pass for 0 and 1."""

        def label(key: jax.Array) -> jax.Array:
            sample_key, point_key = jax.random.split(key)
            x = jax.random.uniform(point_key, (self.dim,))
            return self.family.predict(self.family.sample(sample_key), x)

        with jax.ensure_compile_time_eval():
            labels = jax.vmap(label)(jax.random.split(jax.random.key(0), _TRIED))
        if np.shape(labels) != (_TRIED,):
            raise TypeError(f"predict must return one label; got shape {np.shape(labels)[1:]}")
        seen = set() if is_traced(labels) else set(np.asarray(labels).tolist())
        if not (seen <= {0, 1} or seen <= {-1, 1}):
            raise ValueError(f"predict must return 0 and 1, or −1 and 1; got {sorted(seen)[-3:]}")


def _is_value(family: Any) -> bool:
    frozen = getattr(getattr(family, "__dataclass_params__", None), "frozen", False)
    parts = [getattr(family, f.name) for f in dataclasses.fields(family)] if frozen else family
    return isinstance(parts, list | tuple) and all(isinstance(part, Hashable) for part in parts)
