"""`jaxlearn evaluate`, and the `regret` experiment's contexts, timing and outputs."""

import json
import shlex
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxlearn import bandits, sweep
from jaxlearn.experiments import learners, regret

pytestmark = pytest.mark.usefixtures("unoptimised")

LOG = """when;arm;p;click;new;p_007;p_8;m_007;m_8;note
mon;007;0,25;1;007;0,5;0,5;0,5;0,25;
tue;8;0,75;0;007;0,5;0,5;0,5;0,25;late
wed;8;0,75;1;8;1;0;0,5;0,25;
thu;8;0,75;0;8;0;1;0,5;0,25;
"""
EVALUATE = "evaluate log.csv --arm arm --reward click"


@pytest.mark.filterwarnings("default::UserWarning")
def test_a_log_gives_each_targets_estimates(jaxlearn):
    Path("log.csv").write_text(LOG)
    targets = "--always 7 --chosen new --chances p_ --model m_ --policy UCB1"
    status, output, errors = jaxlearn(f"{EVALUATE} --logged p {targets} --json")
    found = {(e["target"], e["method"]): e["value"] for e in json.loads(output)["estimates"]}
    assert status == 0 and "effective size is under 30" in errors
    assert found["the log itself", "mean"] == 0.5 and 0 <= found["ucb1", "replay"] <= 1
    assert found["always 007", "ips"] == pytest.approx(4 / 4)
    assert found["always 007", "dr"] == pytest.approx(0.5 + 4 * 0.5 / 4)
    assert found["new", "ips"] == pytest.approx((4 + 4 / 3) / 4)
    assert found["p_*", "snips"] == pytest.approx(2 / (2 + 2 / 3 + 4 / 3))

    Path("log.csv").write_text(LOG + "fri;8;0,75;0;8;0;1;0,5;0,25;\n" * 20)
    _, output, errors = jaxlearn(f"{EVALUATE} --logged p")
    assert "always 8   snips" in output and "'007' is only in line 2" in errors


@pytest.mark.parametrize(
    ("options", "old", "new", "message"),
    [
        ("", "", "", "needs --logged"),
        ("--logged p --loss click", "", "", "either --loss"),
        ("--logged p", "0,25;1", "25;1", "line 2, column 'p': 25 is not a chance"),
        ("--logged p", "0,75;1", "0,75;", "line 4, column 'click': the value is missing"),
        ("--logged p", "wed;8", "wed;08", "line 4, column 'arm': '08' and '8' read as the same"),
        ("--logged p --always 9", "", "", "unknown arm '9'"),
        ("--logged p --chosen new", ";007;0,5", ";9;0,5", "no support: it never plays arm '9'"),
        ("--logged p --chances p_", "8;1;0", "8;1;1", "line 4: the chances"),
        ("--logged p --model m_", "m_8", "other", "there is no 'm_8'"),
        ("--policy ucb1", "0,25;1", "0,25;5", "'click' to lie in [0, 1]"),
        ("--policy linucb", "", "", "at least one --feature"),
    ],
)
def test_a_mistake_in_a_log_is_named(jaxlearn, options, old, new, message):
    Path("log.csv").write_text(LOG.replace(old, new))
    status, output, errors = jaxlearn(f"{EVALUATE} {options}")
    assert (status, output) == (2, "") and message in errors


def test_regret_takes_means_timing_checkpoints_and_counts_pulls(jaxlearn):
    settings = "means=2,-1,0.5 environment=gaussian noise=0 policy=explorethencommit pulls=2"
    settings += " horizon=100 restart=50 checkpoints=6,50,100 count_pulls=true"
    line = shlex.join(word for setting in settings.split() for word in ("--set", setting))
    assert jaxlearn(f"run regret -o out --seeds 2 {line}")[0] == 0
    row = sweep.load("out").to_pandas().iloc[0]
    assert row["curve"].tolist() == [9, 9, 18] and row["arm_pulls"].tolist() == [4, 92, 4]


def test_a_table_is_played_with_its_features_or_else_with_a_warning(jaxlearn):
    learners.say_once.cache_clear()
    x = np.random.default_rng(0).normal(size=200).round(3)
    Path("t.csv").write_text("x,y\n" + "".join(f"{1000 * v},{'ab'[int(v > 0)]}\n" for v in x))
    table = "--set data=t.csv --set target=y --set environment=rows"
    status, _, errors = jaxlearn(f"run regret -o out --seeds 4 {table} --grid policy=linucb,ucb1")
    assert status == 0 and errors.count("ignores the features") == 1
    assert "policy=ucb1 ignores" in errors and "against each round's best arm" in errors
    linucb, ucb1 = sweep.load("out").to_pandas().groupby("policy")["regret"].mean()
    assert linucb < 20 < 80 < ucb1


@pytest.mark.parametrize(
    "params",
    [
        {"policy": "slidingwindowucb", "environment": "switching", "means": "0.1,0.5", "delay": 3},
        {"policy": "myga", "subset": 2, "batch": 5, "checkpoints": "log"},
        {"policy": "myga", "environment": "experts", "eta": 0.7, "dynamic": True},
        {"policy": "lints", "environment": "linear", "features": 2},
    ],
)
def test_a_figure_names_the_comparator_that_the_run_used(params, monkeypatch):
    used, play = [], bandits.play

    def noting(key, policy, env, horizon, **options):
        used.append(bandits.comparator(env, dynamic=options["dynamic"]))
        return play(key, policy, env, horizon, **options)

    monkeypatch.setattr(bandits, "play", noting)
    jax.eval_shape(lambda: regret.trial(jax.random.key(0), horizon=20, **params))
    assert used == [regret.comparator(params)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("--set policy=linucb", "needs features"),
        ("--set environment=gaussian --set policy=ucb1", "[0, 1] for UCB1"),
        ("--set means=0.1,x", "2 or more numbers"),
        ("--set means=0.1,2", "means[1] is 2"),
        ("--set means=0.1,0.2 --set arms=2", "no effect beside means"),
        ("--set noise=2", "no effect without environment=gaussian"),
        ("--set environment=rows", "needs data=TABLE"),
        ("--set restart=0", "restart must be from 1"),
    ],
)
def test_settings_that_do_not_fit_are_refused(jaxlearn, settings, message):
    status, _, errors = jaxlearn(f"run regret -o out {settings}")
    assert status == 2 and message in errors
