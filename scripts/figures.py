"""Redraw the manual's figures with the jaxlearn of .venv: those that are named, or else all."""

import sys
import tempfile

from environment import ROOT, install, run

# For each figure, the arguments of `jaxlearn run` and those of `jaxlearn report`.
REPORTS = {
    "graph-cut": ("graph-cut --set budget=300", ""),
    "baselines": ("regret --grid policy=exp3,exp3ix,exp4p,tsallisinf,ucb1,klucb,thompson", ""),
    "tuning": (
        "regret --grid arms=5,20 --grid eta=0.01,0.02,0.04,0.08,0.16,0.32",
        "--metric regret --quantiles 0.1,0.9 --width 3.25",
    ),
}
STUDIES = {
    study.stem.removeprefix("study_").replace("_", "-"): f"scripts/{study.name}"
    for study in sorted(ROOT.glob("scripts/study_*.py"))
    if study.stem != "study_labelling"  # It prints a table.
}
NAMES = [*REPORTS, *STUDIES]


def draw(name: str) -> None:
    figure = f"docs/{name}.png"
    if name in STUDIES:
        run("python", STUDIES[name], figure)
    else:
        running, reporting = REPORTS[name]
        with tempfile.TemporaryDirectory() as folder:
            run("jaxlearn", "run", *running.split(), "-o", folder)
            run("jaxlearn", "report", folder, *reporting.split(), "--figure", figure)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(NAMES):
        sys.exit(f"no figure is called {', '.join(sorted(unknown))}; there are {', '.join(NAMES)}")
    install(".[dev]")
    for name in sys.argv[1:] or NAMES:
        draw(name)
