"""Best-arm identification: which option has the best mean, with a guaranteed error rate."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# Three modules need optional packages, so `from toptwo import *` must not import them.
__all__ = [name for name in _names if name not in ("integrations", "model_selection", "plot")]
