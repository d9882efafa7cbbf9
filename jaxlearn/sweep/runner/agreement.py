"""Whether replayed seeds agree with stored ones. Each check gives what differs, or None.

In a chaotic trial, such as a bandit, one different last bit changes an action and then the rest of
that seed's run. Over a long horizon nearly every seed diverges. The two runs of a seed still share
their random numbers, so they stay correlated, and neither is more likely to be the larger.
"""

import numpy as np

from jaxlearn.sweep.spec.outcome import Metrics

_FLOAT32_TOLERANCE, _FLOAT64_TOLERANCE = 1e-4, 1e-9
_FALSE_ALARM = 1e-3  # The chance that the paired tests of a cell refuse mere rounding.
_LEAST_SEEDS = 16  # Fewer cannot show that runs are correlated and unshifted.
_CORRELATION_ERRORS = 2.5  # How many standard errors above zero a correlation must be.
_JUMP_ERRORS = 6  # How many of its standard errors a stored mean may move at the most.


def varying(first: Metrics, second: Metrics) -> set[str]:
    """The metrics, such as timings, that differ between two calls with the same seeds."""
    both = first.keys() & second.keys()
    return {name for name in both if not np.array_equal(first[name], second[name], equal_nan=True)}


def unequal(stored: Metrics, replayed: Metrics, dtype: str) -> str | None:
    """The first stored metric that is not equal to rounding in every seed.

    Args:
        dtype: The sweep's precision. A driver may return what it computed in float32 as a float64.
    """
    for name, was in stored.items():
        if name not in replayed or replayed[name].shape != was.shape:
            return f"metric {name!r} is missing or has another shape"
        if count := _differs(was, replayed[name], dtype).any(axis=1).sum():
            return f"metric {name!r} differs in {count} of {len(was)} seeds"
    return None


def beyond_chaos(stored: Metrics, replayed: Metrics, dtype: str) -> str | None:
    """The first difference that rounding cannot explain, even if it makes seeds diverge."""
    if any(name not in replayed or replayed[name].shape != a.shape for name, a in stored.items()):
        return unequal(stored, replayed, dtype)
    masks = {name: _differs(was, replayed[name], dtype) for name, was in stored.items()}
    tests = 2 * sum(int(mask.any(axis=0).sum()) for mask in masks.values())
    mostly_diverged = {}
    for name, differs in masks.items():
        seeds, count = len(differs), differs.any(axis=1).sum()
        if not count:
            continue
        found = f"metric {name!r} differs in {count} of {seeds} seeds"
        was, now = _as_table(stored[name]), _as_table(replayed[name])
        if not np.isfinite([was[differs], now[differs]]).all():
            return f"{found}, and is NaN or infinite in other seeds than it was"
        was, now = _differing_entries(was, now, differs)
        if shift := _shift(was, now, _FALSE_ALARM / tests):
            return f"{found}, and its {shift} has shifted"
        if 2 * count >= seeds:
            mostly_diverged[found] = seeds >= _LEAST_SEEDS and _is_correlated(was, now)
    if mostly_diverged and not any(mostly_diverged.values()):
        return f"{next(iter(mostly_diverged))}, with no sign that their random numbers are the same"
    return None


def _as_table(metric: np.ndarray) -> np.ndarray:
    """A row for each seed and a column for each entry."""
    return metric.reshape(len(metric), -1).astype(np.float64)


def _differs(stored: np.ndarray, replayed: np.ndarray, dtype: str) -> np.ndarray:
    """Which entries of the table differ by more than rounding."""
    if stored.dtype.kind != "f":
        return np.reshape(stored != replayed, (len(stored), -1))
    is_double = dtype == "float64" and stored.dtype == np.float64
    was, now = _as_table(stored), _as_table(replayed)
    sizes = np.nan_to_num(np.maximum(abs(was), abs(now)), posinf=0)
    # A value near zero may be a difference of large ones, so it gets its column's typical error.
    allowed = np.maximum(sizes, np.quantile(sizes, 0.75, axis=0))
    allowed *= _FLOAT64_TOLERANCE if is_double else _FLOAT32_TOLERANCE
    with np.errstate(invalid="ignore", over="ignore"):
        return ~((abs(now - was) <= allowed) | (was == now) | (np.isnan(was) & np.isnan(now)))


def _differing_entries(
    was: np.ndarray, now: np.ndarray, differs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The columns that differ, centred and scaled, with what agrees made exactly equal."""
    columns = differs.any(axis=0)
    pair = np.stack([was, np.where(differs, now, was)])[:, :, columns]
    pair[~np.isfinite(pair)] = np.nan
    pair = np.nan_to_num(pair - np.nanmedian(pair, axis=(0, 1)))
    pair /= abs(pair).max(axis=(0, 1))
    return pair[0], pair[1]


def _shift(was: np.ndarray, now: np.ndarray, level: float) -> str | None:
    """Which of the mean and the spread has moved in some column, if one has."""
    # A few seeds that jump far are too few for a paired test.
    standard_error = was.std(axis=0) / np.sqrt(len(was))
    has_jumped = (abs((now - was).mean(axis=0)) > _JUMP_ERRORS * standard_error).any()
    if has_jumped or _paired_test_rejects(now - was, level):
        return "mean"
    return "spread" if _paired_test_rejects(abs(now) - abs(was), level) else None


def _paired_test_rejects(differences: np.ndarray, level: float) -> bool:
    """Whether Student's two-sided test finds a mean other than zero in some column."""
    from scipy.special import stdtrit

    if (seeds := len(differences)) < 2:
        return False
    limit = -stdtrit(seeds - 1, level / 2) * differences.std(axis=0, ddof=1) / np.sqrt(seeds)
    return bool((abs(differences.mean(axis=0)) > limit).any())


def _is_correlated(was: np.ndarray, now: np.ndarray) -> bool:
    """Whether the columns' mean correlation is more than independent runs would have."""
    covariance = ((was - was.mean(axis=0)) * (now - now.mean(axis=0))).mean(axis=0)
    scale = was.std(axis=0) * now.std(axis=0)
    correlation = np.divide(covariance, scale, out=np.zeros_like(scale), where=scale > 0)
    return bool(correlation.mean() > _CORRELATION_ERRORS / np.sqrt(len(was) - 1))
