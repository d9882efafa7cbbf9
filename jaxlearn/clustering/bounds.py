"""The most requests that each learner can need, against any legal teacher."""

import math

from jaxlearn.core.checks import as_array, require_positive_share
from jaxlearn.core.sizes import as_size


def halving_bound(*, hypotheses: int, k: int, alpha: float = 0.5) -> float:
    """Bound the requests of `Halving`: k log₂|C| at α = ½ (Awasthi and Zadeh 2010).

    There are at most |C|^k partitions, and a request leaves at most a share max(α, 1 − α). So α =
    1/k² gives the O(k³ log |C|) of Balcan and Blum (2008).

    Args:
        hypotheses: The number of concepts, |C|.
        k: The most clusters in the target.
        alpha: The learner's threshold α.

    Returns:
        The most requests, against any teacher who makes one valid request for each proposal.

    >>> halving_bound(hypotheses=1024, k=3)
    30.0
    """
    require_positive_share("alpha", as_array("alpha", alpha))
    bits = as_size("k", k, most=None) * math.log2(as_size("hypotheses", hypotheses, most=None))
    gain = -math.log1p(-min(float(alpha), 1 - float(alpha))) / math.log(2)
    return bits / gain if gain else math.inf


def weighted_bound(*, hypotheses: int, k: int, clusters: int | None = None) -> float:
    """Bound the requests of `BoxSampler`'s rule with exact weights: 2k log₂(|C|/clusters).

    The bound is derived here, and holds for any finite class. With α = ln 2/(2k), a cluster that
    can be split has a share of at least α of the weight, and the union of two clusters has less. So
    a split multiplies the total weight by at most 1 − α, and a merge by less than 1 + 3α. Each
    merge also multiplies the weight of one target cluster by 4. After s splits and t merges,
    therefore, k·4^(t/k) ≤ |C|·exp(3αt − αs), which gives the bound on s + t.

    `BoxSampler` only estimates the shares, so for it the bound is not proved.

    Args:
        hypotheses: The number of concepts, |C|, such as `BoxSampler.hypotheses`.
        k: The number of clusters that the learner was told.
        clusters: The number in the target, at most k; by default k.

    Returns:
        The most requests, against any teacher who makes one valid request for each proposal.

    >>> weighted_bound(hypotheses=1024, k=4)
    64.0
    """
    hypotheses, k = as_size("hypotheses", hypotheses, most=None), as_size("k", k, most=None)
    clusters = as_size("clusters", k if clusters is None else clusters, most=min(k, hypotheses))
    return 2 * k * (math.log2(hypotheses) - math.log2(clusters))


def singleton_bound(*, points: int, clusters: int) -> int:
    """Count the requests that `Singletons` always takes and `Closure` never exceeds.

    Args:
        points: The number of points, m.
        clusters: The number of clusters in the target, k.

    Returns:
        m − k.
    """
    points = as_size("points", points, most=None)
    return points - as_size("clusters", clusters, most=points)


def sampler_bound(*, points: int, clusters: int) -> int:
    """Bound the requests of `BoxSampler`, however poor its particles are (derived here).

    After m splits it proposes only groups that are known to be pure, so only merges remain.

    Args:
        points: The number of points, m.
        clusters: The number of clusters in the target, k.

    Returns:
        2m − k.
    """
    return singleton_bound(points=points, clusters=clusters) + points
