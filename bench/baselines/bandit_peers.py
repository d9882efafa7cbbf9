"""Other libraries' bandits on a table of losses. They take one round of one seed at a time."""

import math

import numpy as np


def river_exp3(seeds: int, horizon: int, losses: np.ndarray, eta: float) -> np.ndarray:
    """Exp3 on gains with uniform exploration, at the rate that Auer and others give."""
    from river.bandit import Exp3

    arms, paid = list(range(losses.shape[1])), np.zeros(seeds)
    gamma = min(1, math.sqrt(len(arms) * math.log(len(arms)) / ((math.e - 1) * horizon)))
    rows = losses.tolist()
    for seed in range(seeds):
        policy = Exp3(gamma, seed=seed)
        for row in rows:
            arm = policy.pull(arms)
            policy.update(arm, 1 - row[arm])
            paid[seed] += row[arm]
    return paid


def wabbit(seeds: int, horizon: int, losses: np.ndarray, eta: float) -> np.ndarray:
    """Vowpal Wabbit has no Exp3, so this is its cheapest exploration, ε-greedy, on no features."""
    from vowpalwabbit import Workspace

    paid, rows, arms = np.zeros(seeds), losses.tolist(), losses.shape[1]
    for seed in range(seeds):
        learner = Workspace(f"--cb_explore {arms} --epsilon 0.1 --quiet -b 4")
        for row, mark in zip(rows, np.random.default_rng(seed).random(horizon), strict=True):
            chances = learner.predict("|")
            arm = min(int(np.cumsum(chances).searchsorted(mark)), arms - 1)
            learner.learn(f"{arm + 1}:{row[arm]}:{chances[arm]} |")
            paid[seed] += row[arm]
        learner.finish()
    return paid


def mabwiser_linucb(
    seeds: int, horizon: int, theta: np.ndarray, noise: float, alpha: float
) -> np.ndarray:
    """The regret of MABWiser's LinUCB, whose rewards are the negated losses."""
    from mabwiser.mab import MAB, LearningPolicy

    regrets, (arms, size) = np.zeros(seeds), theta.shape
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        learner = MAB(list(range(arms)), LearningPolicy.LinUCB(alpha, l2_lambda=1.0), seed=seed)
        learner.fit([0], [0.0], np.zeros((1, size)))  # It must be fitted before it predicts.
        for x in rng.normal(size=(horizon, 1, size)):
            x /= np.linalg.norm(x)
            arm, means = learner.predict(x), theta @ x[0]
            learner.partial_fit([arm], [-means[arm] - noise * rng.normal()], x)
            regrets[seed] += means[arm] - means.min()
    return regrets
