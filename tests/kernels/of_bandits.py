"""The bandit kernels."""

import jax.numpy as jnp

from jaxlearn import bandits
from tests.kernels.common import ADVICE, CLASS, EXAMPLES, LABELS, LOSSES, VOTES, Kernel, totals


def play(policy, env, **options):
    def call(key, h):
        source = env(lambda x: x.astype(h.dtype))
        return bandits.play(key, policy(h), source, 60, **{"checkpoints": 4} | options)

    return call


def table(advice=None):
    return lambda f: bandits.LossTable(f(LOSSES), None if advice is None else f(advice))


def one_step(key, h):
    player = bandits.Player.start(key, bandits.Exp4(h), arms=3, experts=4, dtype=h.dtype)
    return player.observe(player.choose(ADVICE[0]), h, ADVICE[0]).probabilities(ADVICE[1])


def bounds_and_measures(key, h):
    means, rounds = totals(key, h), 100 / h
    return (
        bandits.Exp4IX(bandits.Decay(h), h).bound(rounds, arms=3, experts=9, delta=h),
        bandits.Exp4P(h, h).bound(rounds, arms=3, delta=h),
        bandits.Green(h, h).bound(best_loss=rounds, arms=3),
        bandits.KLUCB(1 + h).bound(rounds, means=means),
        bandits.lai_robbins_rate(rounds, means=means),
        bandits.to_losses(means, -h, 1 + h, rewards=True),
        bandits.minimum_loss_gap(means),
        bandits.expert_similarity(jnp.stack([means, 1 - means], axis=1)),
    )


def from_a_log(key, h):
    losses, arms = LOSSES[:, 0].astype(h.dtype) * h, EXAMPLES[0]
    logged, target = jnp.full(60, 1 / 3, h.dtype), ADVICE[:, 0]
    return (
        bandits.evaluate(arms, losses, logged, target, "dr", LOSSES),
        bandits.replay(key, bandits.ContextualGreedy(h), arms, losses, logged, contexts=LOSSES),
    )


def rows(f):
    return bandits.LabelledRows(f(LOSSES), EXAMPLES[0])


def normal(f):
    return bandits.Gaussian(f(LOSSES[0]))


KERNELS = {
    "myga with late feedback": Kernel(
        play(
            lambda h: bandits.MYGA(h, h, thresholds=4),
            table(ADVICE),
            delay=2,
            batch=3,
            checkpoints=[1, 7],
            state=True,
            pulls=True,
        )
    ),
    "linucb on rows": Kernel(play(bandits.LinUCB, rows)),
    "lints, restarted": Kernel(
        play(
            lambda h: bandits.Restart(bandits.LinTS(h), 25),
            lambda f: bandits.Linear(f(LOSSES[0]), arms=2),
        )
    ),
    "from a log": Kernel(from_a_log),
    "exp3 on Bernoulli arms": Kernel(play(bandits.Exp3, lambda f: bandits.Bernoulli(f(LOSSES[0])))),
    "exp4 with fixed advice": Kernel(play(bandits.Exp4, table(ADVICE[0]))),
    "exp4 with changing advice": Kernel(play(bandits.Exp4, table(ADVICE))),
    "exp4 on labels": Kernel(
        play(bandits.Exp4, lambda f: bandits.Classification(LABELS, VOTES, 2)), follows_dtype=False
    ),
    "green with a schedule": Kernel(
        play(
            lambda h: bandits.Green(bandits.Decay(h), h / 3, 1 - h),
            table(),
        )
    ),
    "hedge on switching arms": Kernel(
        play(bandits.Hedge, lambda f: bandits.Switching(f(LOSSES[:2]), 7, f(ADVICE[0])))
    ),
    "exp3-ix on drifting arms": Kernel(
        play(lambda h: bandits.Exp3IX(h, h / 2), lambda f: bandits.Drifting(f(LOSSES[:2]), 7))
    ),
    "exp3.s against an adversary": Kernel(
        play(lambda h: bandits.Exp3S(h, h / 9), lambda f: bandits.Adaptive(f(LOSSES[0] / 2)))
    ),
    "exp4-ix": Kernel(play(lambda h: bandits.Exp4IX(h, h / 2), table(ADVICE[0]))),
    "exp4.p": Kernel(play(lambda h: bandits.Exp4P(h, h), table(ADVICE))),
    "exp4.l": Kernel(play(lambda h: bandits.Exp4L(h, 1), table(bandits.subset_experts(3, 2)))),
    "tsallis-inf": Kernel(play(bandits.TsallisINF, table())),
    "epsilon-greedy": Kernel(play(bandits.EpsilonGreedy, table())),
    "ucb1": Kernel(play(bandits.UCB1, table())),
    "kl-ucb": Kernel(play(bandits.KLUCB, table())),
    "thompson": Kernel(play(lambda h: bandits.Thompson(1 + h), table())),
    "modified exp4": Kernel(
        play(bandits.ModifiedExp4, lambda f: bandits.Multiclass(CLASS, *EXAMPLES)), False
    ),
    "a player": Kernel(one_step),
    "bounds and measures": Kernel(bounds_and_measures),
    "exp3_probabilities": Kernel(lambda k, h: bandits.exp3_probabilities(totals(k, h), h)),
    "exp3_update": Kernel(lambda k, h: bandits.exp3_update(totals(k, h), 1, 0.5, h)),
    "exp4_probabilities": Kernel(
        lambda k, h: bandits.exp4_probabilities(totals(k, h), ADVICE[0], h)
    ),
    "exp4_update": Kernel(lambda k, h: bandits.exp4_update(totals(k, h), ADVICE[0], 1, 0.5, h)),
    "green_probabilities": Kernel(lambda k, h: bandits.green_probabilities(totals(k, h), 2.0, h)),
    "green_update": Kernel(lambda k, h: bandits.green_update(totals(k, h), 1, 0.5, 0.5, h)),
}


LARGE_KERNELS = {
    "squarecb": play(bandits.SquareCB, lambda f: bandits.Linear(f(LOSSES[:2]))),
    "fastcb": play(bandits.FastCB, rows),
    "gaussian thompson": play(bandits.GaussianThompson, normal),
    "gaussian ucb": play(bandits.GaussianUCB, normal),
    "explore-then-commit": play(lambda h: bandits.ExploreThenCommit(3), normal),
    "moss": play(lambda h: bandits.MOSS(60, h), normal),
    "ucb-v": play(bandits.UCBV, table()),
    "ucb-tuned": play(bandits.UCBTuned, table()),
    "sliding-window ucb": play(lambda h: bandits.SlidingWindowUCB(9, h), table()),
    "tsallis-inf with reduced variance": play(bandits.TsallisINFRV, table()),
}

NOT_KERNELS = {
    "bandits": """
        Advice BSOA Environment Feedback Policy Round Run Static expert2 expert2_count
        comparator force_mistakes""",
}
