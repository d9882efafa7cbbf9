"""Carry out a sweep's plan."""

import dataclasses
import os
import time
import warnings
from collections import Counter
from collections.abc import Callable, Sequence

from jaxlearn.sweep.executors.base import Keep, Task
from jaxlearn.sweep.results.results import Results, Timing
from jaxlearn.sweep.runner.context import open_context
from jaxlearn.sweep.runner.options import Options
from jaxlearn.sweep.runner.plan import CellPlan, Plan, make_plan, round_robin
from jaxlearn.sweep.runner.replay_check import require_same_results
from jaxlearn.sweep.spec.cells import Cell
from jaxlearn.sweep.spec.grid import Trial
from jaxlearn.sweep.spec.outcome import Failure, Metrics, TrialError, failed
from jaxlearn.sweep.spec.seeds import block_seeds
from jaxlearn.sweep.store import schema
from jaxlearn.sweep.store.folder import Blocks, MemoryBlocks, Store
from jaxlearn.sweep.store.records import Request

# A cell with no finished block is skipped after this many failures, since each can take seconds.
_MOST_FAILURES = 8


def execute(trial: Trial, options: Options) -> Results:
    """Plan the sweep, and compute and keep the blocks that it lacks."""
    started = time.perf_counter()
    with open_context(trial, options) as context:
        plan = make_plan(context)
        jobs = [job for job in plan.jobs if job.missing]
        jobs = plan.prepare(jobs, sum(job.missing for job in jobs))
        require_same_results(plan, jobs)
        store = None if options.out is None else _begin(plan, options.out)
        blocks = store or MemoryBlocks(plan.records)
        failures = {cell.id: failure for cell, failure in plan.failures.items()}

        def note(cell: Cell, failure: Failure) -> None:
            if cell.id not in failures:
                failures[cell.id] = failure
                if store:
                    store.add_failure(cell.id, failure)
                if options.fail_fast:
                    raise TrialError(cell, failure)
                options.progress.say(failed(cell, failure))

        compiled, missing = time.perf_counter(), sum(job.missing for job in jobs)
        total = sum(len(job.blocks) for job in plan.jobs if job.setting.cell in plan.records)
        options.progress.say(_opening(plan, total, total - missing))
        for cell, failure in plan.failures.items():
            options.progress.say(failed(cell, failure))
        with options.progress.counting(missing) as advance:
            done = _compute(plan, jobs, blocks, note, advance)
        timing = Timing(compiled - started, time.perf_counter() - compiled, done)

    if varying := sorted(plan.nondeterministic_metrics):
        warnings.warn(
            f"one seed, run twice, gave two values of {', '.join(varying)}. Unless"
            " that is a timing, the trial draws from an unseeded generator or changes a global, so"
            " its cells are not paired and it cannot be replayed",
            stacklevel=3,
        )
    asked = {setting.cell: [context.options.seed_range] for setting in context.settings}
    results = Results(plan.manifest, plan.records, asked, blocks, failures, timing)
    if len(results.failures) == len(asked) and not any(map(results.seeds, asked)):
        raise TrialError(*next(iter(results.failures.items())))
    present = total - missing + done if failures else total  # Another launch may have done some.
    seconds = f"{timing.compile_seconds:.1f} s to prepare, {timing.run_seconds:.1f} s to run"
    losses = f"; {len(results.failures)} of {len(asked)} cells failed" if results.failures else ""
    options.progress.say(f"{present}/{total} blocks: {seconds}{losses}")
    return results


def keeping(plan: Plan, blocks: Blocks) -> Keep:
    """What an executor hands its results to."""

    def keep(task: Task, metrics: Metrics) -> Failure | None:
        cell = task.setting.cell
        stored = schema.conformed(metrics, plan.manifest, plan.records[cell])
        if isinstance(stored, Failure):
            return stored
        plan.compare_with_probe(task, metrics)
        blocks.write(cell, task.seeds.start // plan.manifest.block_size, stored)
        return None

    return keep


def _begin(plan: Plan, out: str | os.PathLike[str]) -> Store:
    """Write all that comes before the blocks."""
    context = plan.context
    store = Store.create(out, plan.manifest)
    # Checked again around the write: another launch may have written first.
    plan.require_fit(store)
    store.add_cells(plan.records.values())
    plan.require_fit(store)
    plan.manifest = store.manifest
    growing = (job.setting for job in plan.jobs if job.missing)
    store.new_stamps = {setting.cell: context.stamper.stamp(setting) for setting in growing}
    cells = sorted((setting.cell for setting in context.settings), key=lambda cell: cell.id)
    seeds = [context.options.seed_range.start, context.options.seed_range.stop]
    store.add_request(
        Request([dict(cell.params) for cell in cells], seeds, context.options.shard_of[1])
    )
    for cell, failure in plan.failures.items():
        store.add_failure(cell.id, failure)
    for cell in plan.records:
        if cell.id in store.failures and store.failures[cell.id].block is None:
            store.remove_failure(cell.id)
    return store


def _opening(plan: Plan, total: int, stored: int) -> str:
    context = plan.context
    cells = f"each of {len(context.settings)} cells" if context.settings[1:] else "one cell"
    share = (
        " in shard {} of {}".format(*context.options.shard_of)
        if context.options.shard_of[1] > 1
        else ""
    )
    already = f", {stored} of them already stored" if stored else ""
    blocks = f"{total} block{'s' * (total != 1)}{share}{already}"
    return f"{plan.manifest.name}: {len(context.options.seed_range):,} seeds in {cells}; {blocks}"


def _compute(
    plan: Plan,
    jobs: Sequence[CellPlan],
    blocks: Blocks,
    note: Callable[[Cell, Failure], None],
    advance: Callable[[], None],
) -> int:
    """Compute and keep the missing blocks, and return how many that was."""
    executor, size = plan.context.executor, plan.manifest.block_size
    has_worked = {job.setting.cell for job in jobs if job.missing < len(job.blocks)}
    done, failure_counts = 0, Counter[Cell]()

    def is_due(cell: Cell, block: int) -> bool:
        return (cell in has_worked or failure_counts[cell] < _MOST_FAILURES) and not blocks.has(
            cell, block
        )

    for alone in (False, True):
        group = [job for job in jobs if executor.runs_alone(job.setting) == alone]
        tasks = (Task(s, block_seeds(b, size)) for s, b in round_robin(group) if is_due(s.cell, b))
        for task, failure in executor.compute(tasks, keeping(plan, blocks), alone=alone):
            cell = task.setting.cell
            if failure:
                failure_counts[cell] += 1
                error = failure.error
                if failure.seed is not None and failure.seed not in plan.context.options.seed_range:
                    error += f"; whole blocks of {size} seeds are run, so choose another block size"
                block = task.seeds.start // size
                note(cell, dataclasses.replace(failure, error=error, block=block))
            else:
                has_worked.add(cell)
                done += 1
            advance()
    return done
