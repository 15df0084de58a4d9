"""The distributions of the response."""

from bayesreg.families.base import Family
from bayesreg.families.bernoulli import Bernoulli
from bayesreg.families.binomial import Binomial
from bayesreg.families.counts import NegativeBinomial, Poisson
from bayesreg.families.cox import Cox
from bayesreg.families.gaussian import Gaussian
from bayesreg.families.ordinal import Ordinal
from bayesreg.families.student_t import StudentT

FAMILIES: dict[str, type[Family]] = {
    each().label: each
    for each in (Gaussian, StudentT, Bernoulli, Binomial, Poisson, NegativeBinomial, Ordinal, Cox)
}
"""By their labels on the command line and in saved fits."""
