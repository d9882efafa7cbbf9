"""Leave-one-out predictions for penalised generalised linear models, from one fit."""

import sys

from jaxlearn.loo import metrics
from jaxlearn.loo.api.estimate import estimate, path
from jaxlearn.loo.api.exact import Refits, exact
from jaxlearn.loo.api.fit import Fit, fit
from jaxlearn.loo.api.influence import influence
from jaxlearn.loo.api.intervals import intervals
from jaxlearn.loo.api.standard_errors import StandardErrors, standard_errors
from jaxlearn.loo.families import (
    Binomial,
    Custom,
    Family,
    Gamma,
    Gaussian,
    Huber,
    Logistic,
    Multinomial,
    NegativeBinomial,
    Poisson,
    Probit,
    Tweedie,
)
from jaxlearn.loo.groups import Groups
from jaxlearn.loo.leave_out.assemble import Estimate
from jaxlearn.loo.leave_out.jackknife import Intervals
from jaxlearn.loo.model import alpha_from_lambda
from jaxlearn.loo.sparse.randomized import RandomizedEstimate, randomized
from jaxlearn.loo.splines import Spline
from jaxlearn.loo.theory import error_bound
from jaxlearn.loo.tuning import Tuned, TuningWarning, tune

__all__ = [
    "Binomial",
    "Custom",
    "Estimate",
    "Family",
    "Fit",
    "Gamma",
    "Gaussian",
    "Groups",
    "Huber",
    "Intervals",
    "Logistic",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Probit",
    "RandomizedEstimate",
    "Refits",
    "Spline",
    "StandardErrors",
    "Tuned",
    "TuningWarning",
    "Tweedie",
    "alpha_from_lambda",
    "error_bound",
    "estimate",
    "exact",
    "fit",
    "influence",
    "intervals",
    "metrics",
    "path",
    "randomized",
    "standard_errors",
    "tune",
]

# Pickles from 0.1, such as those of fitted estimators, look for public names in these modules.
for _name in "approximate assessment bounds custom fitting influences multinomial refits".split():  # noqa: SIM905
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
