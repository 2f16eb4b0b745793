from typing import final

from .paired import PairedEvidence

@final
class SignEvidence(PairedEvidence): ...
