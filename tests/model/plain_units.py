from pymc.model.transform.conditioning import change_value_transforms

from bayesreg.model.units import Standardized


def in_plain_units(model):
    """A copy whose points hold the coefficients and effects themselves, in the data's units."""
    scaled = [each for each in model.free_RVs if isinstance(model.rvs_to_transforms[each], Standardized)]
    return change_value_transforms(model, dict.fromkeys(scaled))
