"""Estimates from a log, against closed forms and against playing the policy itself."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxlearn import Status, bandits, fusion
from tests.bandits.support import KEY, over_seeds

pytestmark = pytest.mark.usefixtures("unoptimised")

LOGGING, TARGET, MEANS = np.array([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7], [0.2, 0.5, 0.8]])
# Every arm and loss, in exactly its expected share of a million rows.
COUNTS = np.round(1e6 * LOGGING[:, None] * np.c_[1 - MEANS, MEANS]).astype(int).ravel()
ARMS, LOSSES = np.repeat([0, 0, 1, 1, 2, 2], COUNTS), np.repeat([0.0, 1.0] * 3, COUNTS)
# Σ μ w² E(ℓ − value)², by the delta method.
SNIPS_VARIANCE = (TARGET**2 / LOGGING) @ (MEANS * (1 - MEANS) + (MEANS - 0.68) ** 2)


@pytest.mark.parametrize(
    ("method", "variance"), [("ips", 1.56827), ("dr", 0.42853), ("snips", SNIPS_VARIANCE)]
)
def test_an_exact_log_gives_the_closed_forms_in_float32(method, variance):
    found = bandits.evaluate(ARMS, LOSSES, LOGGING[ARMS], TARGET, method, MEANS)
    size = 1e6 / (TARGET**2 / LOGGING).sum()
    expected = 0.68, (variance / 1e6) ** 0.5, size, 0
    np.testing.assert_allclose(found, expected, rtol=2e-5)  # The variances have five digits.


@given(st.integers(0, 10**6), st.sampled_from(["ips", "snips", "dr"]))
def test_changing_targets_and_models_agree_with_a_loop(seed, method):
    rng = np.random.default_rng(seed)
    arms, losses, logged = np.arange(12) % 3, rng.normal(5, 9, 12), rng.uniform(0.01, 0.9, 12)
    target, model = rng.dirichlet(np.ones(3), 12), rng.normal(size=(12, 3))
    total = weight = 0
    for a, loss, mu, pi, m in zip(arms, losses, logged, target, model, strict=True):
        total += pi @ m + pi[a] / mu * (loss - m[a]) if method == "dr" else pi[a] / mu * loss
        weight += pi[a] / mu if method == "snips" else 1
    with jax.enable_x64():
        found = bandits.evaluate(arms, losses, logged, target, method, model)
    assert float(found.value) == pytest.approx(total / weight, rel=1e-10)


GOOD = {"arms": [0, 1, 0, 1], "losses": [1, 0, 1, 0], "logged": [0.5] * 4, "target": [0.5, 0.5, 0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": [0.2, 0.2, 0.6]}, "no support: it never plays arm 2"),
        ({"logged": [0.5, 1, 0.5, 0.5]}, r"logged\[1\] is 1.0, .* no support"),
        ({"target": np.eye(2)[[1, 0, 1, 0]]}, "gives the target no support"),
        ({"logged": [0.5, 0.5, 0, 0.5]}, r"logged\[2\] is 0"),
        ({"target": [0.5, 0.6, 0]}, "the sum of target"),
        ({"arms": [0, 1, 0, 3]}, r"arms\[3\] is 3"),
        ({"losses": [0, np.nan, 0, 0]}, r"losses\[1\] is nan"),
        ({"losses": [1e30, 0, 0, 0], "logged": [1e-30] * 4}, "overflow"),
    ],
)
def test_a_bad_log_raises_and_under_jit_gives_nan(change, message):
    with pytest.raises(ValueError, match=message):
        bandits.evaluate(**GOOD | change)
    found = jax.jit(bandits.evaluate)(**{k: np.float32(v) for k, v in (GOOD | change).items()})
    assert found.status == Status.INVALID_INPUT and np.isnan(found[:3]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "dr"}, "needs a model"),
        ({"method": "snip"}, "the nearest is 'snips'"),
        ({"model": [0, 0]}, r"model must have shape \[4, 3\]"),
        ({"logged": [0.5]}, "one for each of losses"),
    ],
)
def test_arguments_that_do_not_fit_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        bandits.evaluate(**GOOD | change)


def test_replay_keeps_the_rows_that_a_player_would():
    rng = np.random.default_rng(0)
    arms, losses = rng.choice(3, 120, p=LOGGING), rng.random(120)
    player, kept = bandits.Player.start(KEY, bandits.UCB1(), arms=3), []
    for arm, loss in zip(arms, losses, strict=True):
        if player.choose() == arm:
            player, kept = player.observe(arm, loss), [*kept, loss]
    found = bandits.replay(KEY, bandits.UCB1(), arms, losses)
    np.testing.assert_allclose(found, [np.mean(kept), stats.sem(kept), len(kept), 0], rtol=1e-5)


def test_replay_of_a_skewed_log_without_chances_is_like_playing():
    def replayed(key):
        arms = jax.random.choice(key, 3, (1000,), p=LOGGING)
        losses = jax.random.bernoulli(jax.random.fold_in(key, 1), jax.numpy.asarray(MEANS)[arms])
        return bandits.replay(jax.random.fold_in(key, 2), policy, arms, losses, num_arms=3)

    policy = bandits.EpsilonGreedy(1.0)
    values = jax.vmap(replayed)(jax.random.split(KEY, 64)).value
    played = over_seeds(64, policy, bandits.Bernoulli(MEANS), 300).loss / 300
    assert stats.ttest_ind(values, played).pvalue > 1e-3  # The log's own mean is 0.41, not 0.5.


def test_logged_chances_remove_the_bias_of_a_log_that_knew_the_context():
    rng, policy = np.random.default_rng(0), bandits.ContextualGreedy(1.0)
    best, is_wrong = rng.integers(2, size=20_000), rng.random(20_000) < 0.1
    log = best ^ is_wrong, is_wrong, np.where(is_wrong, 0.1, 0.9)

    def replayed(key):
        return bandits.replay(key, policy, *log, contexts=best[:, None])

    assert fusion.explain(replayed, KEY).fused
    found = replayed(KEY)
    assert abs(found.value - 0.5) < 4 * found.standard_error < 0.05  # The log's own mean is 0.1.


@pytest.mark.parametrize(
    ("policy", "change", "message"),
    [
        (bandits.UCB1(), {"num_arms": 3}, r"pulls\[2\] is 0"),
        (bandits.UCB1(), {"losses": np.full(100, 4.0)}, r"\[0, 1\] for UCB1"),
        (bandits.UCB1(), {"logged": np.ones(100)}, "some support"),
        (bandits.Hedge(0.1), {}, "needs every arm's loss"),
        (bandits.LinUCB(), {}, "needs the rows' contexts"),
        (bandits.LinUCB(), {"contexts": np.ones((100, 2))}, "not uniform needs its logged"),
    ],
)
def test_replay_refuses_what_it_cannot_estimate(policy, change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bandits.replay(
            KEY, policy, **{"arms": np.arange(100) < 5, "losses": np.zeros(100)} | change
        )
