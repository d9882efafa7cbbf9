"""Late and batched feedback, restarts, held policies' clocks, and a run's optional outputs."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jaxlearn import bandits
from jaxlearn.bandits.policies.quadrature import lowest_beta_chances
from tests.bandits import references as ref
from tests.bandits.support import KEY, over_seeds
from tests.bandits.test_baselines import ADVICE, LOSSES, K, T
from tests.bandits.test_own import Wrapper

pytestmark = pytest.mark.usefixtures("unoptimised")

ANYTIME, TABLE = bandits.Exp3(bandits.Decay(0.5)), bandits.LossTable(LOSSES)
NO_ADVICE = ref.throughout(np.eye(K), T)


def assert_plays_as(log, reference, advice=NO_ADVICE, rounds=slice(None)):
    expected = ref.replay(reference, log.arm[rounds].tolist(), LOSSES[rounds], advice)
    np.testing.assert_allclose(log.probability[rounds], expected, rtol=1e-8)  # float64, compounded


@pytest.mark.parametrize(("delay", "batch"), [(1, 1), (0, 7), (11, 4), (10**9, 1)])
def test_late_feedback_is_used_when_it_has_arrived(delay, batch, x64):
    env = bandits.LossTable(LOSSES, ADVICE)
    log = bandits.play(KEY, bandits.Exp4(0.2), env, log=True, delay=delay, batch=batch).log
    assert_plays_as(log, ref.lagged_exp4(0.2, delay, batch), ADVICE)


def test_late_feedback_keeps_its_own_context():
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    env = bandits.LabelledRows(X, y)
    uniform = bandits.ContextualGreedy(1.0)
    late = bandits.play(KEY, uniform, env, 40, delay=5, state=True).state
    prompt = bandits.play(KEY, uniform, env, 35, state=True).state
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-5), late, prompt)  # float32


def test_thompson_sampling_draws_in_every_round_of_a_batch():
    env = bandits.Bernoulli([0.4] + [0.5] * 9)
    runs = over_seeds(256, bandits.Thompson(), env, 5000, batch=100)
    # NumPy gave 142 ± 5. With one draw a batch it gave 175.
    assert runs.regret.mean() == pytest.approx(142, abs=15)


def test_thompson_sampling_draws_while_nothing_has_arrived():
    run = bandits.play(KEY, bandits.LinTS(), bandits.Linear(np.eye(3)), 300, delay=300, pulls=True)
    assert run.pulls.sum() == 300 and stats.chisquare(run.pulls).pvalue > 1e-3


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (bandits.Thompson(), [2 / 15, 11 / 15, 2 / 15]),
        # Both differences from arm 1 are N(1, 2), and their correlation is 1/2.
        (bandits.GaussianThompson(), [0.18315, 0.63370, 0.18315]),
    ],
)
def test_a_player_gives_thompsons_true_chances_and_a_draw_for_each_key(policy, expected):
    player = bandits.Player.start(KEY, policy, arms=3)
    np.testing.assert_allclose(player.probabilities(marginal=True), 1 / 3, rtol=1e-5)
    for arm, loss in enumerate([1.0, 0.0, 1.0]):
        player = player.observe(arm, loss)
    np.testing.assert_allclose(player.probabilities(marginal=True), expected, atol=1e-4)
    arms = jax.vmap(lambda key: player.choose(key=key))(jax.random.split(KEY, 10_000))
    np.testing.assert_allclose(np.bincount(arms) / 10_000, expected, atol=0.02)  # 4 standard errors


@given(st.lists(st.sampled_from([0.5, 1, 3, 40, 1e3, 1e6]), min_size=4, max_size=4))
def test_the_quadrature_holds_for_posteriors_of_any_widths(shapes):
    first, second = stats.beta(*shapes[:2]), stats.beta(*shapes[2:])
    quantiles = (np.arange(4000) + 0.5) / 4000
    expected = second.sf(first.ppf(quantiles)).mean()  # monotone, so within 1/8000
    found = jax.jit(lowest_beta_chances)(np.float32(shapes[::2]), np.float32(shapes[1::2]))
    assert found[0] == pytest.approx(expected, abs=3e-4)


class Resetting(NamedTuple):
    inner: Any

    def init(self, key, arms, advice, dtype):
        return self.inner.init(key, arms, advice, dtype)

    def weights(self, state, advice):
        return self.inner.weights(state, advice)

    def update(self, state, advice, feedback):
        fresh = self.inner.init(feedback.key, K, advice, feedback.loss.dtype)
        after = self.inner.update(state, advice, feedback)
        return jax.tree.map(lambda a, b: jnp.where(feedback.t % 50 == 0, a, b), fresh, after)


class Peeking(Resetting):
    def weights(self, totals, advice):
        return jax.nn.softmax(-self.inner.eta * totals)


@pytest.mark.parametrize(
    "policy",
    [bandits.Restart(ANYTIME, 50), Resetting(ANYTIME), bandits.Restart(Resetting(ANYTIME), 100)],
    ids=["restart", "own wrapper", "both"],
)
def test_each_epoch_is_a_fresh_run_in_play_and_by_hand(policy, x64):
    log = bandits.play(KEY, policy, TABLE, log=True).log
    for start in range(0, T, 50):
        assert_plays_as(log, ref.exp4(lambda t: 0.5 / t**0.5), rounds=slice(start, start + 50))

    def step(player, losses):
        arm = player.choose()
        return player.observe(arm, losses[arm]), arm

    _, arms = jax.lax.scan(step, bandits.Player.start(KEY, policy, arms=K), LOSSES)
    np.testing.assert_array_equal(arms, log.arm)


def test_a_holder_that_reads_what_it_holds_keeps_the_runs_clock(x64):
    log = bandits.play(KEY, Peeking(ANYTIME), TABLE, log=True).log
    assert_plays_as(log, ref.exp4(lambda t: 0.5 / (t + 50) ** 0.5), rounds=slice(50, 100))


def test_a_schedule_need_be_valid_only_within_an_epoch():
    fading = bandits.EpsilonGreedy(lambda t: 1 - t / 50.5)
    assert bandits.play(KEY, bandits.Restart(fading, 50), TABLE).status == 0
    with pytest.raises(ValueError, match="in round 51, epsilon is -"):
        bandits.play(KEY, bandits.Restart(fading, 51), TABLE)


def test_chosen_checkpoints_and_the_final_outputs_follow_from_the_log(x64):
    policy, env, rounds = bandits.Exp4(0.1), bandits.LossTable(LOSSES, ADVICE[0]), [1, 99, 100, 130]
    run = bandits.play(KEY, policy, env, 170, checkpoints=rounds, log=True, state=True, pulls=True)
    arms, chances, losses = map(np.asarray, run.log)
    regrets = losses.cumsum() - (LOSSES[:170] @ ADVICE[0].T).cumsum(axis=0).min(axis=1)
    assert run.rounds.tolist() == rounds and bandits.comparator(env) == "the best expert"
    np.testing.assert_allclose([*run.curve, run.regret], regrets[[0, 98, 99, 129, 169]], 1e-10)
    np.testing.assert_array_equal(run.pulls, np.bincount(arms))
    totals = ADVICE[0][:, arms] @ (losses / chances)
    np.testing.assert_allclose(np.diff(run.state.settled), np.diff(totals), 1e-10)
    np.testing.assert_array_equal(arms, bandits.play(KEY, policy, env, 170, log=True).log.arm)


def test_a_log_scale_runs_from_the_first_round_to_the_last():
    run = bandits.play(
        KEY, bandits.Exp3(0.1), bandits.Bernoulli([0.1, 0.2]), 9999, checkpoints="log"
    )
    assert run.rounds[:3].tolist() == [1, 2, 3] and run.rounds[-1] == 9999
    np.testing.assert_allclose(run.rounds[-9:] / run.rounds[-10:-1], 9999 ** (1 / 49), rtol=1e-3)
    assert run.curve[-1] == pytest.approx(run.regret)
    assert run._fields == ("loss", "regret", "status", "rounds", "curve", "log")  # Users unpack it.


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (ANYTIME, {"delay": -1}, "delay must be from 0"),
        (ANYTIME, {"batch": 0}, "batch must be from 1"),
        (ANYTIME, {"checkpoints": [5, 5]}, r"checkpoints\[1\] is 5.*exceed the one before"),
        (ANYTIME, {"checkpoints": [201]}, "to the horizon, 200"),
        (ANYTIME, {"checkpoints": []}, "checkpoints must have shape"),
        (ANYTIME, {"checkpoints": "linear"}, 'or "log"'),
        (bandits.Restart(ANYTIME, 2.5), {}, "every is 2.5"),
        (bandits.Restart(bandits.Exp3(-1.0), 5), {}, "eta is -1"),
        (Wrapper(bandits.Thompson(), np.ones(K)), {"batch": 2}, "give it a method redraw"),
    ],
)
def test_bad_input_is_refused(policy, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bandits.play(KEY, policy, TABLE, **options)
