"""What is assumed about the rewards. The guarantee holds only if the assumption does."""

from ._engine.evidence.families import Bernoulli, Bounded, Exponential, Gaussian, Poisson, Quantile

__all__ = ["Bernoulli", "Bounded", "Exponential", "Gaussian", "Poisson", "Quantile"]
