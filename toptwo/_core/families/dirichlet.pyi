from typing import final

from .posterior import Posterior

@final
class DirichletPosterior(Posterior): ...
