import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxlearn import Status, active
from jaxlearn.active.splitting.order_statistic import bounding_rank
from jaxlearn.hypotheses import Intervals, Stump, Stumps, Thresholds
from jaxlearn.hypotheses.thresholds import ThresholdFamily

KEY = jax.random.key(0)


def labels(family, h, points):
    """Shape [points, hypotheses], from the definitions."""
    h = jax.device_get(h)
    if isinstance(family, Stumps):
        return (points[:, h.feature] > h.threshold) == h.above
    if isinstance(family, Intervals):
        return ((h[..., 0] < points[..., None]) & (points[..., None] <= h[..., 1])).any(axis=-1)
    return points > h


@pytest.mark.parametrize("edges", [1, 7, 49, 70_001])
@pytest.mark.parametrize("family", [Thresholds(), Intervals(2), Intervals(9), Stumps(3)])
def test_split_fractions_are_exactly_the_counted_ones(family, edges):
    left, right = map(jax.vmap(family.sample), jax.random.split(KEY, (2, edges)))
    points = np.random.default_rng(0).random((50, family.dim), np.float32)
    points[0] = 0  # nearly every edge agrees here, which would overflow a 16-bit count
    first, second = labels(family, left, points), labels(family, right, points)
    kept = np.maximum((first & second).sum(axis=1), (~first & ~second).sum(axis=1))
    expected = (edges - kept).astype(np.float32) / np.float32(edges)
    np.testing.assert_array_equal(active.split_fractions(family, left, right, points), expected)


def test_seeds_taken_in_turn_equal_single_calls():
    family, points = Stumps(2), np.random.default_rng(0).random((2000, 2), np.float32)

    def fractions(keys):
        return active.split_fractions(family, *map(jax.vmap(family.sample), keys), points)

    keys = jax.random.split(KEY, (3, 2, 9))
    np.testing.assert_array_equal(jax.vmap(fractions)(keys), [fractions(pair) for pair in keys])
    slope = jax.grad(lambda t: active.split_fractions(Thresholds(), t, t + 1, points[:, :1]).sum())
    assert not slope(jnp.zeros(2)).any()


@pytest.mark.parametrize("dim", [1, 3, 8])
def test_the_stumps_star_gives_one_over_2d(dim):
    family = Stumps(dim)
    index = active.splitting_index(KEY, family, epsilon=5e-4, tau=5e-4 / 8, samples=1_000_000)
    assert index.upper == np.float32(1) / np.float32(2 * dim)
    assert index.lower == np.float32(1 / (2 * dim + 2))
    assert index.witness.count == 2 * dim
    assert (jax.vmap(family.distance)(*index.witness.edges()) > 5e-4).all()


@pytest.mark.parametrize(
    ("family", "epsilon", "upper"),
    [(Thresholds(), 0.01, 1 / 2), (Intervals(1), 0.1, 1 / 18), (Intervals(3), 0.03, 1 / 65)],
)
def test_known_indices(family, epsilon, upper):
    index = active.splitting_index(KEY, family, epsilon, tau=epsilon / 2)
    assert index.upper == pytest.approx(upper) and index.status == 0
    assert (jax.vmap(family.distance)(*index.witness.edges()) > epsilon).all()


@jax.tree_util.register_static
class Unproved(ThresholdFamily):
    """Nothing but the sample bounds it, so an unlucky one shows."""

    def proved_rho(self, *_):
        return 0.0


def test_the_upper_bound_holds_at_its_confidence_where_it_is_hardest():
    """A mass just over τ = 0.05 splits the one edge, so an upper bound near 0 is an error."""
    keys = jax.random.split(KEY, 2000)

    def error_rate(tau):
        def run(key):
            return active.splitting_index(key, Unproved(), 0.05, tau, samples=400, edges=1).upper

        return (jax.vmap(run)(keys) < 0.5).mean()

    assert 0.01 < error_rate(0.05) < stats.binom.ppf(0.999, 2000, 0.05) / 2000
    assert error_rate(0.2) > 0.99


def test_the_bound_still_holds_when_the_points_also_choose_among_stars():
    """Two slabs overlap on a mass of 0.04, so no star has a ρ below ½ at a τ just under that."""

    def run(key):
        return active.splitting_index(key, Stumps(2), 0.1, 0.0399, samples=2000).upper

    errors = (jax.vmap(run)(jax.random.split(KEY, 2000)) < 0.5).sum()
    assert errors < stats.binom.ppf(0.999, 2000, 0.05)


def test_the_claim_for_stumps_is_certified_for_long_edges_and_for_short_ones():
    for epsilon in (1 / 112, 5e-4):
        claim = 1 / 128, epsilon, epsilon / 8
        assert active.judge_splitting(KEY, Stumps(8), *claim).verdict == "certified"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_rank_is_scipys_binomial_quantile(dtype, x64):
    rng = np.random.default_rng(0)
    samples = np.geomspace(10, 10**9, 60).astype(np.int32)
    tau = np.minimum(rng.uniform(0.5, 3000, 60) / samples, 0.9).astype(dtype)
    ranks = jax.vmap(bounding_rank, (0, 0, None))(samples, tau, dtype(0.05))
    np.testing.assert_array_equal(ranks, stats.binom.ppf(0.05, samples, tau.astype(float)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": 0.0}, "epsilon is 0.0"),
        ({"tau": 1.5}, "tau is 1.5"),
        ({"tau": 1e-12}, "if samples is None"),
        ({"confidence": 95.0}, "confidence is 95"),
        ({"samples": 100}, "= 299 to bound anything"),
    ],
)
def test_a_bad_value_raises_or_when_traced_gives_a_status_and_nan(change, message):
    arguments = {"epsilon": 0.1, "tau": 0.01} | change
    with pytest.raises(ValueError, match=message):
        active.splitting_index(KEY, Thresholds(), **arguments)
    index = jax.jit(active.splitting_index)(KEY, Thresholds(), **arguments)
    assert index.status == Status.INVALID_INPUT and np.isnan([index.lower, index.upper]).all()


def test_bad_edges_and_points_are_refused():
    stumps = Stump(jnp.array([0, 1]), jnp.array([0.2, 0.4]), jnp.array([True, False]))
    with pytest.raises(ValueError, match="points must have shape"):
        active.split_fractions(Stumps(2), stumps, stumps, np.zeros((5, 3)))
    with pytest.raises(ValueError, match="left has 2 hypotheses, but right has 1"):
        active.split_fractions(Thresholds(), [0.1, 0.2], [0.3], np.zeros((5, 1)))
    traced = jax.jit(active.split_fractions)(Stumps(1), stumps, stumps, np.zeros((5, 1)))
    assert np.isnan(traced).all()
