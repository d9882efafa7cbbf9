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
GROUPS = {"all": list(_KERNELS), "everything": list(WORKLOADS)} | {
    name: list(topic) for name, topic in _TOPICS.items()
}

# Beyond the headlines, the baselines on XLA run only when they are named, since they are slow.
for _name in _KERNELS.keys() - HEADLINES:
    _usual = [b._replace(by_default=not b.accelerator_seeds) for b in _KERNELS[_name].baselines]
    WORKLOADS[_name] = _KERNELS[_name]._replace(
        baselines=_usual, section="Other sizes and policies"
    )
