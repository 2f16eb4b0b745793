"""Families, which say what you assume about the rewards. The guarantee needs that to be true."""

from toptwo._model.families.bounded import Bernoulli, Bounded
from toptwo._model.families.parametric import Exponential, Gaussian, Poisson
from toptwo._model.families.quantile import Quantile

__all__ = ["Bernoulli", "Bounded", "Exponential", "Gaussian", "Poisson", "Quantile"]
