"""The settings and draws of an older file, brought up to the format that is written today.

To change the format, raise `FORMAT`, add the step from the last format to `_STEPS`, and add a fixture.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xarray import Dataset

FORMAT = 3


def migrate(settings: dict[str, Any], written_in: int) -> dict[str, Any]:
    for version in range(written_in, FORMAT):
        settings = _STEPS[version](settings)
    return settings


def migrate_group(group: Dataset, settings: dict[str, Any], written_in: int) -> Dataset:
    """One group of the tree, given the settings of today's format."""
    if written_in > 2:
        return group
    # Lists were written as JSON text. This is the one that PyMC and ArviZ set, and read.
    if isinstance(dims := group.attrs.get("sample_dims"), str) and dims.startswith("["):
        group = group.assign_attrs(sample_dims=json.loads(dims))
    if "weights" in group and "penalty_factor" in group:  # the training rows
        family = settings["family"]
        has_sigma = family.get("has_sigma", family["kind"] in ("gaussian", "student-t"))
        group = group.rename(weights="precisions" if has_sigma else "frequencies")
    # The dimension `coef_group` was `group`. One of that name that only the user's variables have stays.
    ours = {"included", "tau2"}.difference(settings["family"].get("variables", ()))
    if any("group" in group[name].dims for name in ours if name in group):
        group = group.rename(group="coef_group")
    return group


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no event, adaptive factors, zero weights or slab. Nor had it the optional `unfilled`."""
    return settings | {
        "prior": {"expected": None, "slab": None} | settings["prior"],
        "adaptive": False,
        "family": {"event": None} | settings["family"],
        "usage": settings["usage"] | {"zero_weight": 0},
    }


def _from_format_2(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 2 could leave out the entries for clusters and offsets, and did not name the weights' column.

    Of what a user added to a model, it named only the variables, and `values` was `response`. It had one
    `prior`, and `cluster_scales` beside it, in place of `blocks`.
    """
    if (family := settings["family"])["kind"] == "pymc":
        added = {"terms": family["variables"], "beliefs": [], "values": family["response"]}
        settings = settings | {"family": added | family}
    blocks = [{"prior": settings["prior"], "name": "rest", "columns": None, "is_scaled": True}]
    blocks += [{"scale": each} for each in settings.get("cluster_scales", [])]
    return (
        {"blocks": blocks, "additive": True, "treatment": [], "dates": [], "forwards_by": None}
        | settings
        | {
            "encoder": {"clusterings": [], "offsets": [], "weights_column": None, "companions": {}}
            | {"repeating_ids": []}
            | settings["encoder"],
            "choice": {
                "rule": None,
                "sigma": None,
                "is_default": False,
                "factors_saw_y": settings["adaptive"],
            }
            | (settings["choice"] or {}),
            "usage": {"clusters": {}, "offset": None, "imputations": 0} | settings["usage"],
        }
    )


_STEPS = {1: _from_format_1, 2: _from_format_2}
