"""Every kernel and experiment compiles for an H100, with no more left to the host than today.

Nothing is run. The stages `wheel` and `lowest` of scripts/check.py install what this needs.
"""

import re

import jax
import jax.numpy as jnp
import pytest

from jaxlearn import active, bandits, experiments, fusion, hypotheses, loo
from jaxlearn.fusion import gpu_check, workers
from jaxlearn.sweep.spec.grid import expand, is_driver
from jaxlearn.sweep.trials.kernel import Programs
from tests.h100.card import compile_for_h100
from tests.kernels import KERNELS, LARGE_KERNELS
from tests.kernels.common import Kernel, totals

EVERY_KERNEL = KERNELS | {name: Kernel(call) for name, call in LARGE_KERNELS.items()}
EXPERIMENTS = [e for e in map(experiments.find, experiments.NAMES) if not is_driver(e.trial)]

# The most loops of known length, and the most waits for the host, on any version of JAX that is
# checked. All that is not listed has neither; among them is every bandit run and small fit.
HOST_WORK = {
    "bounds and measures": (1, 0),
    "exact": (1, 0),
    "split_fractions of trees": (2, 0),
    "run_cal": (0, 1),
    "run_margin_based": (2, 1),
    "splitting_index of stumps": (0, 2),
    "splitting_index of intervals": (0, 2),
    "run_ascent on a finite class": (1, 2),
    "run_ascent on stumps, quadratic": (1, 2),
    "run_school and greedy_set": (0, 3),
    "gibbs_sweep": (1, 3),
    "wide elastic net with a loss of one's own": (4, 12),
    "a smooth penalty": (1, 6),
    "leave_pair_out_auc": (1, 4),
    "leave_pair_out_auc on folds": (1, 5),
    "splitting_index of trees, searched": (23, 4),
    "splitting_index in a ball, with a sampler": (12, 10),
    "run_ascent on intervals": (9, 2),
    "run_school on monomials": (0, 1),
    "standard_errors with an estimated dispersion": (0, 9),
    "penalty matrices": (2, 6),
    "tune": (1, 9),
    "loo-error": (1, 0),
    "splitting": (2, 0),
}
# The most bytes that ptxas may spill. A fit with few features unrolls its loops over them, and so
# runs short of registers. Each limit is about twice the count, which moves with LLVM's version.
SPILLED_BYTES = {
    "fit": 512,
    "estimate": 1024,
    "exact": 128,
    "influence": 1024,
    "multinomial path on folds": 2048,
    "intervals": 512,
    "sets of a multinomial lasso": 512,
    "loo-error": 18_000,
}
# Fusion takes a float32 power through float64.
WITH_A_POWER = {"green with a schedule"}


def keys(seeds=256):
    return jax.ShapeDtypeStruct((seeds,), jax.random.key(0).dtype)


def compiled(call):
    """On float32 with x64 on, so that a stray float64 is not silently cut."""
    with jax.enable_x64():
        rates = jax.ShapeDtypeStruct((256,), jnp.float32)
        return compile_for_h100(jax.jit(jax.vmap(call)), keys(), rates)


def assert_within_limits(name, program):
    most_loops, most_waits = HOST_WORK.get(name, (0, 0))
    assert program.host_loops <= most_loops, "the host launches more loops"
    assert program.host_waits <= most_waits, "the card waits for the host in more places"
    assert program.spilled_bytes() <= SPILLED_BYTES.get(name, 0), "more registers are spilled"


def computes_in_float64(program):
    """XLA's part may have float64 scalars, which come from Python's numbers."""
    in_hlo = r"= f64\[\d+,\S* (add|subtract|multiply|divide|dot|exponential|log|power|sqrt)\("
    in_ptx = r"\b(add|sub|mul|div|fma|sqrt)\.rn\.f64"
    return re.search(in_hlo, program.hlo) or re.search(in_ptx, "".join(program.kernels))


@pytest.mark.parametrize("name", EVERY_KERNEL)
def test_a_kernel(name):
    program = compiled(EVERY_KERNEL[name].call)
    assert_within_limits(name, program)
    if EVERY_KERNEL[name].follows_dtype and name not in WITH_A_POWER:
        assert not computes_in_float64(program)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_an_experiment_in_its_largest_block_and_last_cell(experiment):
    *_, setting = expand(experiment.trial, experiment.grid, {})
    sizes = {"block_size": experiment.block_sizes.accelerator, "root_seed": 0}
    with jax.enable_x64(experiment.x64), workers.gpu_checked_elsewhere(""):
        block = Programs(experiment.trial, **sizes, platform="cuda").of(setting)
        program = compile_for_h100(block.block, *block.shapes)
    assert_within_limits(experiment.name, program)
    assert program.memory < 2**32  # A small card has room for the two blocks that run at once.


def test_the_splitting_index_of_the_readme():
    def index(key):
        return active.splitting_index(key, hypotheses.Stumps(dim=4), epsilon=0.004, tau=5e-4).upper

    key = jax.ShapeDtypeStruct((), keys().dtype)
    assert compile_for_h100(jax.jit(index), key, options={}).host_waits == 0


@pytest.mark.parametrize(
    ("policy", "experts", "log"),
    [(bandits.Green(0.01, 0.001), 0, False), (bandits.Exp3(0.01), 0, True)]
    + [(bandits.Exp4(0.01), experts, False) for experts in (100, 10_000)],
)
def test_a_long_run_on_a_table_is_left_to_no_loop_of_the_host(policy, experts, log):
    def run(keys, losses, advice):
        table = bandits.LossTable(losses, advice if experts else None)
        return jax.vmap(lambda key: bandits.play(key, policy, table, log=log))(keys)

    arrays = (jax.ShapeDtypeStruct((rows, 10), jnp.float32) for rows in (100_000, experts))
    program = compile_for_h100(jax.jit(run), keys(1024), *arrays)
    assert program.kernels and program.host_loops == program.host_waits == 0
    assert program.spilled_bytes() == 0
    assert log or experts > 100 or program.memory < 2**25  # No thread has a copy of the table.


def test_the_benchmarks_fit_is_fused_without_a_spill():
    def risks(X, y):
        return loo.estimate(X, y, loo.Logistic(), 1.0).risk

    with jax.enable_x64():
        arrays = (jax.ShapeDtypeStruct((4096, 200, *rest), jnp.float64) for rest in ([20], []))
        assert_within_limits("200 × 20", compile_for_h100(jax.jit(jax.vmap(risks)), *arrays))


def test_a_users_scattered_sum_is_put_in_order_with_no_loop():
    def histogram(key, h):
        return jnp.zeros(5, h.dtype).at[jax.random.randint(key, (40,), 0, 5)].add(h)

    program = compiled(histogram)
    scatters = re.findall(r" scatter\(.*", program.hlo)
    assert scatters and all("unique_indices=true" in scatter for scatter in scatters)
    assert program.host_loops == 0


def test_the_program_that_checks_a_card_compiles():
    fused, _, arguments = gpu_check.sample()
    program = compile_for_h100(jax.jit(fused), *map(jax.typeof, arguments))
    assert program.kernels and program.spilled_bytes() == 0


def test_each_check_can_fail():
    with fusion.disabled():
        unfused = compiled(KERNELS["thompson"].call)
    assert unfused.host_loops > 0 and unfused.host_waits > 0

    def wide(key, h):
        return jnp.exp(totals(key, h).astype(jnp.float64)).astype(h.dtype)

    assert computes_in_float64(compiled(wide)) and computes_in_float64(compiled(fusion.fuse(wide)))

    @fusion.fuse
    def crowded(key, h):
        """It has 320 numbers in its loop, and a thread has 255 registers."""

        def step(rows, _):
            return [row * h + other for row, other in zip(rows, rows[::-1], strict=True)], None

        rows = [jnp.arange(k, k + 16, dtype=h.dtype) * h for k in range(20)]
        return jax.lax.scan(step, rows, length=50)[0]

    assert compiled(crowded).spilled_bytes() > 0
