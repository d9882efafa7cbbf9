"""Active learning: how hard a class or a graph is, and learners that need few labels."""

from jaxlearn.active.disagreement.coefficient import disagreement_coefficient
from jaxlearn.active.disagreement.measures import Disagreement
from jaxlearn.active.graphs.cuts import measure_cut
from jaxlearn.active.graphs.learners import S2, Harmonic
from jaxlearn.active.graphs.sources import graph_from_edges, neighbour_graph
from jaxlearn.active.learners.agnostic import Agnostic
from jaxlearn.active.learners.base import Learner
from jaxlearn.active.learners.cal_kernel import run_cal
from jaxlearn.active.learners.line import Bisection, TwoPhase
from jaxlearn.active.learners.margin import MarginBased, run_margin_based
from jaxlearn.active.learners.pairs import DiameterBased, Split
from jaxlearn.active.learners.protocol import Reason, Search
from jaxlearn.active.learners.searching import Larch, Searlit
from jaxlearn.active.learners.simulation import repeats_needed, simulate
from jaxlearn.active.learners.version_space import CAL, Passive
from jaxlearn.active.models.curves import run_expected_error, run_uncertainty
from jaxlearn.active.models.learners import ExpectedError, Uncertainty
from jaxlearn.active.splitting.bracket import SplittingIndex, Witness, splitting_lower_bound
from jaxlearn.active.splitting.claims import judge_splitting, splitting_curve
from jaxlearn.active.splitting.index import splitting_index
from jaxlearn.active.splitting.splits import split_fractions

__all__ = [
    "CAL",
    "S2",
    "Agnostic",
    "Bisection",
    "DiameterBased",
    "Disagreement",
    "ExpectedError",
    "Harmonic",
    "Larch",
    "Learner",
    "MarginBased",
    "Passive",
    "Reason",
    "Search",
    "Searlit",
    "Split",
    "SplittingIndex",
    "TwoPhase",
    "Uncertainty",
    "Witness",
    "disagreement_coefficient",
    "graph_from_edges",
    "judge_splitting",
    "measure_cut",
    "neighbour_graph",
    "repeats_needed",
    "run_cal",
    "run_expected_error",
    "run_margin_based",
    "run_uncertainty",
    "simulate",
    "split_fractions",
    "splitting_curve",
    "splitting_index",
    "splitting_lower_bound",
]
