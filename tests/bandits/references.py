"""The policies as their papers state them, in plain NumPy.

Each is a generator that is given the advice [T, N, K], yields a round's distribution, and is sent
the arm that was played and that round's losses.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import rel_entr, softmax


def replay(policy, arms, losses, advice):
    """The probability of each action."""
    steps = policy(advice)
    p, chances = next(steps), []
    for t, arm in enumerate(arms):
        chances.append(p[arm])
        if t + 1 < len(arms):
            p = steps.send((arm, losses[t]))
    return chances


def throughout(matrix, rounds):
    return np.broadcast_to(matrix, (rounds, *matrix.shape[-2:]))


def at(rate, t):
    return rate(t) if callable(rate) else rate


def exp4(eta, bias=0.0, clip=0.0, full=False):
    """Also Hedge, GREEN and the IX policies."""

    def policy(advice):
        totals = np.zeros(advice.shape[1])
        for t, xi in enumerate(advice, start=1):
            p = softmax(-at(eta, t) * totals) @ xi
            p = np.where(p >= at(clip, t), p, 0)
            p /= p.sum()
            arm, losses = yield p
            totals += xi @ losses if full else xi[:, arm] * losses[arm] / (p[arm] + at(bias, t))

    return policy


def exp4l(eta, radius):
    def policy(advice):
        totals, apart = np.zeros(advice.shape[1]), 0
        for t, xi in enumerate(advice, start=1):
            q = softmax(-eta * totals)
            if t > 1:
                q *= apart[totals.argmin()] / (t - 1) <= at(radius, t) + 1e-9
            p = q @ xi / q.sum()
            arm, losses = yield p
            totals += xi[:, arm] * losses[arm] / p[arm]
            apart = apart + abs(xi[:, None] - xi).sum(axis=2)

    return policy


def exp3s(gamma, alpha):
    def policy(advice):
        arms = advice.shape[2]
        w = np.ones(arms)
        while True:
            p = (1 - gamma) * w / w.sum() + gamma / arms
            arm, losses = yield p
            gains = np.eye(arms)[arm] * (1 - losses[arm]) / p[arm]
            w = w * np.exp(gamma * gains / arms) + np.e * alpha / arms * w.sum()

    return policy


def exp4p(horizon, delta):
    def policy(advice):
        _, experts, arms = advice.shape
        least, w = np.sqrt(np.log(experts) / (arms * horizon)), np.ones(experts)
        for xi in advice:
            p = (1 - arms * least) * w @ xi / w.sum() + least
            arm, losses = yield p
            gain, variance = xi[:, arm] * (1 - losses[arm]) / p[arm], xi @ (1 / p)
            width = np.sqrt(np.log(experts / delta) / (arms * horizon))
            w = w * np.exp(least / 2 * (gain + variance * width))

    return policy


def tsallis(eta):
    def policy(advice):
        totals = np.zeros(advice.shape[2])
        for t in range(1, len(advice) + 1):
            p = tsallis_distribution(totals, at(eta, t))
            arm, losses = yield p
            totals[arm] += losses[arm] / p[arm]

    return policy


def tsallis_distribution(totals, eta):
    def masses(x):
        return 4 / (eta * (totals - x)) ** 2

    ends = totals.min() - np.array([1, 3 * len(totals) ** 0.5]) / eta
    return masses(brentq(lambda x: masses(x).sum() - 1, *ends, xtol=1e-13))


def by_index(index, epsilon=0.0):
    """`index(mean, pulls, all pulls)` is on rewards, as in the papers; the highest is played."""

    def policy(advice):
        arms = advice.shape[2]
        pulls, rewards = np.zeros((2, arms))
        for t in range(1, len(advice) + 1):
            pairs = zip(rewards, pulls, strict=True)
            scores = np.array([index(r / n, n, t - 1) if n else np.inf for r, n in pairs])
            best = scores >= scores.max() - 1e-11
            arm, losses = yield (1 - at(epsilon, t)) * best / best.sum() + at(epsilon, t) / arms
            pulls[arm] += 1
            rewards[arm] += 1 - losses[arm]

    return policy


def divergence(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def kl_upper(mean, budget):
    top = 1 - 1e-15
    if mean >= top or divergence(mean, top) <= budget:
        return 1.0
    return brentq(lambda q: divergence(mean, q) - budget, mean, top, xtol=1e-15)


def myga(eta, gamma, count):
    """The auxiliary experts are listed, and their fixed point is found by iteration."""
    levels = np.linspace(min(gamma, 0.5), 0.5, count + 1)[1:]

    def policy(advice):
        totals = np.zeros(advice.shape[1] + count)
        for xi in advice:
            w = softmax(-eta * totals)
            real, auxiliary = w[: len(xi)], w[len(xi) :]
            zeta, order = real @ xi / real.sum(), np.argsort(-(real @ xi), kind="stable")
            major = np.isin(np.arange(len(zeta)), order[: (zeta[order].cumsum() < 0.5).sum() + 1])

            def truncated(q, s, zeta=zeta, major=major):
                kept = np.where(major | (q <= s), 0, q)
                return kept + (1 - kept.sum()) * major * zeta / (major @ zeta)

            q, before = real @ xi, None
            while before is None or abs(q - before).max() > 1e-15:
                everyone = np.vstack([xi, *(truncated(q, s) for s in levels)])
                q, before = real @ xi + auxiliary @ everyone[len(xi) :], q
            p = truncated(q, gamma)
            arm, losses = yield p
            totals += everyone[:, arm] * losses[arm] / p[arm]

    return policy


def tsallis_reduced_variance(advice):
    totals = np.zeros(advice.shape[2])
    for t in range(1, len(advice) + 1):
        eta, behind = 4 / np.sqrt(t), totals - totals.min()
        shift = brentq(lambda x, e=eta, b=behind: (4 / (e * (b + x)) ** 2).sum() - 1, 1e-9, 1e9)
        p = 4 / (eta * (behind + shift)) ** 2
        arm, losses = yield p
        baselines = (p >= eta**2) / 2
        totals += baselines
        totals[arm] += (losses[arm] - baselines[arm]) / p[arm]


def by_history(score, window=None):
    """Plays the lowest ``score(an arm's losses, the rounds so far)``, after the untried arms."""

    def policy(advice):
        history, arms = [], range(advice.shape[2])
        while True:
            recent = history[-window:] if window else history
            seen = [np.array([loss for a, loss in recent if a == arm]) for arm in arms]
            scores = np.array([score(x, len(recent)) if len(x) else -np.inf for x in seen])
            arm, losses = yield (scores == scores.min()) / (scores == scores.min()).sum()
            history.append((arm, losses[arm]))

    return policy


def lagged_exp4(eta, delay, batch):
    """Each round adds up afresh the estimates that had arrived when its batch began."""

    def policy(advice):
        estimates = np.zeros(advice.shape[:2])
        for t, xi in enumerate(advice):
            p = softmax(-eta * estimates[: max(t // batch * batch - delay, 0)].sum(axis=0)) @ xi
            arm, losses = yield p
            estimates[t] = xi[:, arm] * losses[arm] / p[arm]

    return policy
