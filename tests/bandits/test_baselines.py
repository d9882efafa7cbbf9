"""MYGA and the stochastic baselines against NumPy, and losses outside [0, 1]."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from jaxlearn import Status, bandits, fusion, testing
from tests.bandits import references as ref
from tests.bandits.support import KEY, over_seeds
from tests.bandits.test_own import Softmax, Wrapper

pytestmark = pytest.mark.usefixtures("unoptimised")

T, K = 200, 4
rng = np.random.default_rng(0)
MEANS = np.array([0.6, 0.2, 0.5, 0.8])
LOSSES, ADVICE = rng.beta(MEANS, 1 - MEANS, (T, K)), rng.dirichlet(np.full(K, 0.5), (T, 6))


def tuned_width(x, t):
    level = np.log(t) / len(x)
    return np.sqrt(level * min(0.25, x.var() + np.sqrt(2 * level)))


def index(width, window=None):
    return ref.by_history(lambda x, t: x.mean() - width(x, t), window)


CASES = {
    "myga": (bandits.MYGA(0.2, 0.05, 8), ADVICE, ref.myga(0.2, 0.05, 8)),
    "myga without advice": (bandits.MYGA(0.1, 0.02, 5), None, ref.myga(0.1, 0.02, 5)),
    "tsallis-inf": (bandits.TsallisINFRV(), None, ref.tsallis_reduced_variance),
    "explore-then-commit": (
        bandits.ExploreThenCommit(7),
        None,
        ref.by_history(lambda x, t: len(x) if t < 7 * K else x[:7].mean()),
    ),
    "gaussian ucb": (
        bandits.GaussianUCB(0.4),
        None,
        index(lambda x, t: 0.4 * np.sqrt(2 * np.log(1 + (t + 1) * np.log(t + 1) ** 2) / len(x))),
    ),
    "moss": (
        bandits.MOSS.tuned(horizon=T),
        None,
        index(lambda x, t: np.sqrt(max(np.log(T / (K * len(x))), 0) / len(x))),
    ),
    "ucb-v": (
        bandits.UCBV(),
        None,
        index(lambda x, t: np.sqrt(2 * x.var() * np.log(t) / len(x)) + 3 * np.log(t) / len(x)),
    ),
    "ucb-tuned": (bandits.UCBTuned(), None, index(tuned_width)),
    "sliding window": (
        bandits.SlidingWindowUCB(30),
        None,
        index(lambda x, t: np.sqrt(0.6 * np.log(t) / len(x)), window=30),
    ),
}


@pytest.mark.parametrize(("policy", "advice", "reference"), CASES.values(), ids=CASES)
def test_a_policy_is_fused_and_plays_as_its_reference_does(policy, advice, reference, x64):
    env = bandits.LossTable(LOSSES, advice)
    assert fusion.explain(lambda key: bandits.play(key, policy, env, log=True), KEY).fused
    log = bandits.play(KEY, policy, env, log=True).log
    every = ref.throughout(np.eye(K) if advice is None else advice, T)
    expected = ref.replay(reference, log.arm.tolist(), LOSSES, every)
    # Each round's rounding of about 1e-16 grows through the importance weights of later ones.
    np.testing.assert_allclose(log.probability, expected, rtol=1e-7)


def test_with_a_perfect_expert_mygas_regret_stops_growing():
    labels, votes = rng.integers(5, size=500), rng.integers(5, size=(500, 20))
    votes[:, 0] = labels
    policy = bandits.MYGA.tuned(best_loss=1, arms=5, experts=20)
    env = bandits.Classification(labels, votes, 5)
    early, late = over_seeds(64, policy, env, 8000, checkpoints=(2000, 8000)).curve.T
    np.testing.assert_array_equal(early, late)
    # A separate NumPy program gave 22.8 on another pool. Seeds and pools vary by about 1.
    assert late.mean() == pytest.approx(22.8, abs=1.5)


def test_explore_then_commit_on_two_gaussians_has_its_closed_form():
    runs = over_seeds(4096, bandits.ExploreThenCommit(25), bandits.Gaussian([3.0, 3.5]), 1000)
    expected = 12.5 + 950 * 0.5 * stats.norm.cdf(-0.5 * np.sqrt(12.5))
    assert expected == pytest.approx(30.811, abs=1e-3)
    assert abs(runs.regret.mean() - expected) < 4 * stats.sem(runs.regret)


def test_gaussian_losses_are_normal_with_each_arms_mean_and_scale():
    env = bandits.Gaussian([-5.0, 40.0], scale=[0.5, 3.0])
    log = bandits.play(KEY, bandits.EpsilonGreedy(1.0), env, 20_000, log=True).log
    for arm in range(2):
        normal = stats.norm(env.means[arm], env.scale[arm])
        assert stats.kstest(log.loss[log.arm == arm], normal.cdf).pvalue > 1e-3


class Wide(NamedTuple):
    loss_range: tuple = (-2.0, 6.0)
    shift: float = 0.0

    def draw(self, key, state, t):
        means = jnp.array([1.0, 4.0])
        noise = jax.random.uniform(key, (2,), minval=-2, maxval=2)
        return bandits.Round(means + noise, means=means + self.shift)


@pytest.mark.parametrize(
    ("policy", "name"),
    [
        *((p, type(p).__name__) for p in (bandits.UCB1(), bandits.Thompson(), bandits.MOSS(9))),
        *((p, type(p).__name__) for p in (bandits.MYGA(0.1, 0.1), bandits.FastCB())),
        (bandits.Restart(Wrapper(bandits.Exp3(0.1), np.ones(2)), 5), "Exp3"),
    ],
)
@pytest.mark.parametrize("env", [bandits.Gaussian([0.0, 1.0]), Wide()], ids=["gaussian", "own"])
def test_a_policy_that_needs_unit_losses_refuses_others_by_name(policy, name, env):
    with pytest.raises(ValueError, match=rf"loss_range\[0\] is .*\[0, 1\] for {name};"):
        bandits.play(KEY, policy, env, 10)


def test_a_declared_range_is_played_and_held_to():
    assert bandits.play(KEY, bandits.MOSS(300, scale=1.2), Wide(), 300).regret < 40
    assert bandits.play(KEY, Softmax(0.1), Wide(), 10).status == 0
    with pytest.raises(ValueError, match=r"Wide gave a loss or a mean outside \[-2, 5\]"):
        bandits.play(KEY, bandits.MOSS(300, scale=1.2), Wide((-2.0, 5.0)), 300)
    with pytest.raises(ValueError, match=r"be above loss_range\[0\]"):
        bandits.play(KEY, bandits.GaussianUCB(), Wide((1.0, 1.0)), 10)
    traced = over_seeds(1, bandits.UCB1(), Wide(), 10)
    assert traced.status == Status.INVALID_INPUT and np.isnan(traced.regret)
    with pytest.raises(AssertionError, match=r"differ from its means by -0\.[45]"):
        testing.check_environment(Wide((-np.inf, np.inf), shift=0.5), horizon=50)


@pytest.mark.parametrize(
    "policy", [bandits.UCB1(), bandits.Thompson(), bandits.UCBV(), bandits.SlidingWindowUCB(3)]
)
def test_an_update_with_a_loss_of_four_is_never_taken_for_one(policy):
    def weights_after(loss):
        feedback = bandits.Feedback(0, loss, 0.5, 1, None, 0.5, (np.uint32(1), np.uint32(2)))
        state = policy.update(policy.init(KEY, 2, None, jnp.float32), None, feedback)
        return policy.weights(state, None)

    with pytest.raises(ValueError, match=rf"loss is 4.0, .* for {type(policy).__name__}"):
        weights_after(4.0)
    assert not jax.jit(weights_after)(4.0).any()  # which play and Player report


def test_a_player_takes_any_finite_loss_if_its_policy_does():
    player = bandits.Player.start(KEY, bandits.EpsilonGreedy(0.0), arms=2)
    assert player.observe(0, 4.0).observe(1, 2.0).probabilities().tolist() == [0, 1]
    with pytest.raises(ValueError, match="loss is inf"):
        player.observe(0, np.inf)
