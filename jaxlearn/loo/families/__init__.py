"""Losses, with their links and valid responses. A family that is listed here has a command."""

from jaxlearn.loo.families.amounts import Gamma, NegativeBinomial, Tweedie
from jaxlearn.loo.families.base import Family
from jaxlearn.loo.families.custom import Custom
from jaxlearn.loo.families.glm import Binomial, Gaussian, Logistic, Poisson, Probit
from jaxlearn.loo.families.huber import Huber
from jaxlearn.loo.families.multinomial import Multinomial

__all__ = [
    "Binomial",
    "Custom",
    "Family",
    "Gamma",
    "Gaussian",
    "Huber",
    "Logistic",
    "Multinomial",
    "NegativeBinomial",
    "Poisson",
    "Probit",
    "Tweedie",
]

# The command sets a family's fields by the options of the same names, and `classes` by the table.
FAMILIES: dict[str, Family] = {
    "gaussian": Gaussian(),
    "logistic": Logistic(),
    "binomial": Binomial(),
    "poisson": Poisson(),
    "multinomial": Multinomial(2),
    "probit": Probit(),
    "gamma": Gamma(),
    "tweedie": Tweedie(),
    "negative-binomial": NegativeBinomial(None),
    "huber": Huber(),
}
