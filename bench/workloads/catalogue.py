"""Every workload by name, and the groups that one name selects."""

from workloads import (
    abstention,
    curves,
    dimensions,
    games,
    other_games,
    proposals,
    queries,
    regressions,
    splits,
    sweeps,
    tuning,
)

HEADLINES = ["exp3", "green", "exp4", "logistic", "poisson", "logistic-large", "stumps"]

# The figures in docs/performance.md and docs/benchmarks.md, beyond the headlines.
_MANUAL = """
    green-vmap green-own ucb1 thompson exp4-bernoulli linucb myga trees uncertainty expected-error
    tuning tuning-scaled wide tall sparse sparse-denser sparse-longer splitting splitting-search
    s2 s2-1000 digits-harmonic selective-lp full-lp-2000 boxes bandit-littlestone
    bandit-littlestone-1024 sweep-green sweep-light-million memory-green memory-green-long
    memory-green-many
""".split()  # noqa: SIM905

_KERNELS = games.WORKLOADS | regressions.WORKLOADS | splits.WORKLOADS
_TOPICS = {
    "bandits": games.WORKLOADS | other_games.WORKLOADS,
    "loo": regressions.WORKLOADS | tuning.WORKLOADS,
    "active": splits.WORKLOADS | queries.WORKLOADS | curves.WORKLOADS,
    "selective": abstention.WORKLOADS,
    "clustering": proposals.WORKLOADS,
    "dimensions": dimensions.WORKLOADS,
    "sweep": sweeps.WORKLOADS,
    "memory": sweeps.MEMORY,
}

WORKLOADS = _KERNELS | {name: job for topic in _TOPICS.values() for name, job in topic.items()}
GROUPS = {"all": list(_KERNELS), "manual": HEADLINES + _MANUAL, "everything": list(WORKLOADS)} | {
    name: list(topic) for name, topic in _TOPICS.items()
}

# Beyond the headlines, the baselines on XLA run only when they are named, since they are slow.
for _name in _KERNELS.keys() - HEADLINES:
    _usual = [b._replace(by_default=not b.accelerator_seeds) for b in _KERNELS[_name].baselines]
    WORKLOADS[_name] = _KERNELS[_name]._replace(
        baselines=_usual, section="Other sizes and policies"
    )
