"""A fitted selective classifier, and what can be read from it."""

from typing import Any, NamedTuple

import numpy as np

from jaxlearn.core.sizes import as_size
from jaxlearn.hypotheses.finite import MOST_CLASSES
from jaxlearn.selective.inputs import as_labels


class Prediction(NamedTuple):
    """One draw of a `Rule` on its pool."""

    labels: np.ndarray
    """Shape [m], with −1 where the rule abstains."""
    abstains: np.ndarray
    """The mask of those points."""


class Rule(NamedTuple):
    """Answer ``labels[i]`` at pool point i with probability ``gamma[i]``, and otherwise abstain.

    A *risk* is the expected number of wrong answers, over the size of the whole pool.

    Many γ can be optimal. γ is rounded down to multiples of 2⁻³², so its sums are exact in float64
    and the constraints hold with no tolerance.

    Attributes:
        gamma: Shape [m].
        labels: Shape [m]: those of the reference.
        epsilon: The risk that was allowed.
        worst_risk: The largest risk against any member that the oracle found to fit.
        certified: Whether the oracle proved that no member that fits is worse. That bounds the
            true risk only if the true labels come from a member, which is assumed and not checked.
        oracle_calls: How many times the solver asked for the worst member.
    """

    gamma: np.ndarray
    labels: np.ndarray
    epsilon: float
    worst_risk: float
    certified: bool
    oracle_calls: int

    @property
    def coverage(self) -> float:
        """The expected share of the pool that is answered."""
        return float(self.gamma.mean())

    @property
    def guarantee(self) -> str:
        """What is promised, in words."""
        if not self.certified:
            return (
                "Nothing is guaranteed: the oracle did not prove its answer, so a member "
                f"that it missed may have a risk above {self.epsilon:g}."
            )
        size = len(self.gamma)
        return (
            f"If the true labels come from a member of the class, at most {self.epsilon * size:g} "
            f"of these {size:,} points are answered wrongly, on average over the rule's coins. "
            f"The share of the answers that are wrong may exceed {self.epsilon:g}, and nothing is "
            "promised of other points. If the labels are noisy, the bound is only on the answers "
            "that differ from any one member that fits, and its own mistakes come on top."
        )

    def predict(self, *, seed: int = 0) -> Prediction:
        """Label each pool point i with probability ``gamma[i]``, independently.

        Args:
            seed: The seed of the draw.

        Returns:
            A `Prediction`: ``labels`` [m], with −1 where the rule abstains, and that mask [m].
        """
        coins = np.random.default_rng(as_size("seed", seed, least=0, most=None))
        abstains = coins.random(len(self.gamma)) >= self.gamma
        return Prediction(np.where(abstains, -1, self.labels), abstains)

    def risk(self, target: Any) -> float:
        """Measure the rule against the pool's true labels.

        Args:
            target: Shape [m]: the true labels.

        Returns:
            The expected mistakes over m. Divide by `coverage` for the error rate of the answers.
        """
        target, _ = as_labels("target", target, len(self.gamma), MOST_CLASSES)
        return float(self.gamma[target != self.labels].sum() / len(target))


class Curve(NamedTuple):
    """The result of `risk_coverage`. Each field has an entry for each ε."""

    epsilon: np.ndarray
    coverage: np.ndarray
    worst_risk: np.ndarray
    rules: tuple[Rule, ...]

    def risk(self, target: Any) -> np.ndarray:
        """Return each rule's `Rule.risk` against the true labels ``target`` [m]."""
        return np.array([rule.risk(target) for rule in self.rules])
