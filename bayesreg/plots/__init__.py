"""Plots of a fit, and of the mathematics behind it.

Each returns a matplotlib `Figure` that pyplot does not hold: it shows as the last expression of a notebook
cell, `savefig` writes it and `show` opens it in a window. `width` is in inches, and the layout follows it.
A plot of one panel can instead draw on your own axes, `ax`, and then returns the figure that they are in.

By default a plot shows the largest coefficients, by the posterior mean or the MAP, whichever is farther from
zero, times the column's sd. Where coefficients share an axis, each is multiplied by its column's sd. A mark
that a fit lacks is left out, and a plot that depends on it raises an error with the reason.

The colours are Okabe and Ito's colour-blind-safe set, and your `rcParams` are left alone. Names are never
read as mathematics. Chinese, Japanese and Korean names need a font such as Noto Sans CJK.
"""

from bayesreg.plots._agreement import map_vs_penalized, mean_vs_map
from bayesreg.plots._calibration import calibration
from bayesreg.plots._chains import pair, rank, trace
from bayesreg.plots._curve import curve
from bayesreg.plots._forest import forest
from bayesreg.plots._geometry import geometry
from bayesreg.plots._marginals import marginals
from bayesreg.plots._paths import paths
from bayesreg.plots._predictive import predictive
from bayesreg.plots._priors import priors, thresholding
from bayesreg.plots._sensitivity import sensitivity
from bayesreg.plots._strength import strength
from bayesreg.plots._survival import survival
from bayesreg.plots._terms import terms

__all__ = [
    "calibration",
    "curve",
    "forest",
    "geometry",
    "map_vs_penalized",
    "marginals",
    "mean_vs_map",
    "pair",
    "paths",
    "predictive",
    "priors",
    "rank",
    "sensitivity",
    "strength",
    "survival",
    "terms",
    "thresholding",
    "trace",
]
