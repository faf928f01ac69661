"""Learn from a handful of labelled examples by stating their symmetries."""

import lazy_loader

# Names load on first use, so that the command starts without numpy. They are listed in __init__.pyi.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
