"""What is assumed about the rewards. The guarantee holds only if the assumption does."""

from toptwo._engine.families.bounded import Bernoulli, Bounded
from toptwo._engine.families.parametric import Exponential, Gaussian, Poisson
from toptwo._engine.families.quantile import Quantile

__all__ = ["Bernoulli", "Bounded", "Exponential", "Gaussian", "Poisson", "Quantile"]
