"""Install jaxlearn into .venv, sweep MYGA and Exp4 over 4096 seeds, and draw regret.png."""

from collections.abc import Callable

from environment import install, run


def quickstart(run: Callable[..., None]) -> None:
    folder = "runs/quickstart-experts"
    problem = "--set environment=experts --set arms=5 --set best_mean=0.01 --grid policy=myga,exp4"
    run("jaxlearn", "run", "regret", "-o", folder, "--seeds", "4096", *problem.split())
    run("jaxlearn", "report", folder, "--figure", "regret.png")


if __name__ == "__main__":
    install(".")
    quickstart(run)
