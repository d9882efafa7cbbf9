"""The kernels of the topics that are mostly drivers."""

import jax
import jax.numpy as jnp

from jaxlearn import active, clustering, hypotheses, selective, teaching
from tests.kernels.common import (
    CLASS,
    EXAMPLES,
    LABELS,
    LOSSES,
    MARKS,
    MONOMIALS,
    Kernel,
    X,
    totals,
)


def splits(family):
    def call(key, h):
        ends = jax.vmap(jax.vmap(lambda key: family.sample(key, h.dtype)))
        both = ends(jax.random.split(key, (2, 9)))
        left, right = (jax.tree.map(lambda x, i=i: x[i], both) for i in range(2))
        return active.split_fractions(
            family, left, right, LOSSES[:, : family.dim].astype(h.dtype) + h
        )

    return call


def index(family, **options):
    options |= {"samples": 2000, "edges": 16}
    return lambda key, h: active.splitting_index(key, family, h, h / 8, **options)


def ascent(family, method):
    def call(key, h):
        x = jax.random.uniform(key, (12, family.dim), h.dtype)
        return selective.run_ascent(family, (x[:3], x[:3, 0] > 0.5), x[3:], h, method=method)

    return call


def curve(run, y):
    return lambda key, h: run(key, X[:, :3].astype(h.dtype), y, 6, alpha=h)


def school(key, h):
    target, model = (20 * h).astype(jnp.int32), teaching.School(h, gamma=h)
    run = teaching.run_school(key, CLASS, target, jnp.stack([target, 0, 5]), model)
    return run, teaching.greedy_set(CLASS, target)


KERNELS = {
    "split_fractions of stumps": Kernel(splits(hypotheses.Stumps(3))),
    "split_fractions of intervals": Kernel(splits(hypotheses.Intervals(2))),
    "split_fractions of thresholds": Kernel(splits(hypotheses.Thresholds())),
    "split_fractions of trees": Kernel(splits(hypotheses.Trees(2, 3))),
    "split_fractions of halfspaces": Kernel(splits(hypotheses.Halfspaces(3))),
    "run_cal": Kernel(lambda key, h: active.run_cal(key, CLASS, 2, weights=h + totals(key, h))),
    "run_margin_based": Kernel(
        lambda key, h: active.run_margin_based(key, h + totals(key, h), rounds=2)
    ),
    "run_uncertainty": Kernel(curve(active.run_uncertainty, LABELS)),
    "run_expected_error": Kernel(curve(active.run_expected_error, EXAMPLES[0, :24])),
    "splitting_index of stumps": Kernel(index(hypotheses.Stumps(3))),
    "splitting_index of intervals": Kernel(index(hypotheses.Intervals(2))),
    "splitting_lower_bound": Kernel(lambda key, h: active.splitting_lower_bound(h, h / 8)),
    "run_ascent on a finite class": Kernel(
        lambda key, h: selective.run_ascent(CLASS, {}, jax.random.randint(key, (9,), 0, 4), h)
    ),
    "run_ascent on stumps, quadratic": Kernel(ascent(hypotheses.Stumps(3), "quadratic")),
    "update_bound": Kernel(lambda key, h: selective.update_bound(h, tolerance=h)),
    "run_school and greedy_set": Kernel(school),
    "gibbs_sweep": Kernel(
        lambda key, h: clustering.gibbs_sweep(key, MARKS[0], [5, 5], MARKS, 4 * totals(key, h) + h)
    ),
}


LARGE_KERNELS = {
    "splitting_index of trees, searched": index(hypotheses.Trees(2, 3), search=4),
    "splitting_index in a ball, with a sampler": lambda key, h: active.splitting_index(
        *(key, hypotheses.Halfspaces(4), h, h / 8),
        around=totals(key, h),
        radius=3 * h,
        sampler=lambda key: jax.random.normal(key, (4,), jnp.float32),
    ),
    "run_ascent on intervals": ascent(hypotheses.Intervals(), "ascent"),
    "run_school on monomials": lambda key, h: teaching.run_school(
        key, teaching.Monomials(5), MONOMIALS[0], MONOMIALS, teaching.School(h), answers="evasive"
    ),
}

NOT_KERNELS = {
    "active": """
        Agnostic ExpectedError Uncertainty
        Bisection CAL DiameterBased Disagreement Harmonic Larch Learner MarginBased Passive Reason
        S2 Search Searlit Split SplittingIndex TwoPhase Witness disagreement_coefficient
        graph_from_edges judge_splitting measure_cut neighbour_graph repeats_needed simulate
        splitting_curve""",
    "clustering": """
        BoxSampler Closure Halving Learner LocalEdits RandomTeacher Reason Singletons
        SmallestMergeTeacher SplitFirstTeacher draw halving_bound list_boxes random_target
        sampler_bound simulate singleton_bound weighted_bound""",
    "hypotheses": """
        Stump Tree bandit_littlestone_dim littlestone_dim shattered_set shattered_tree vc_dim""",
    "selective": "Oracle Rule fit risk_coverage",
    "teaching": """
        FiniteLearner Learner Plan Reason Transcript UnconstrainedLearner black_box_bound
        dimension greedy_bound pac_pool_size plan school_success sequential_bound teach_black_box
        teach_everything teach_hh teach_inheritance teaching_set""",
}
