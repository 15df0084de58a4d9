"""Bayesian lasso and ridge regression on PyMC and ArviZ.

The public interface is the list of names in `__init__.pyi`. Each loads on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = "0.3.0"
