from typing import final

from .best_arm import BestArmQuestion

@final
class KnockoutQuestion(BestArmQuestion): ...
