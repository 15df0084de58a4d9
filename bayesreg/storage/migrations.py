"""The settings of an older file, brought up to the format that is written today.

To change the format, raise `FORMAT`, add the step from the last format to `_STEPS`, and add a fixture.
"""

from typing import Any

FORMAT = 3


def migrate(settings: dict[str, Any], written_in: int) -> dict[str, Any]:
    for version in range(written_in, FORMAT):
        settings = _STEPS[version](settings)
    return settings


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no event, adaptive factors, zero weights or slab. Nor had it the optional `unfilled`."""
    return settings | {
        "prior": {"expected": None, "slab": None} | settings["prior"],
        "adaptive": False,
        "family": {"event": None} | settings["family"],
        "usage": settings["usage"] | {"zero_weight": 0},
    }


def _from_format_2(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 2 could leave out the entries for clusters and offsets, and did not name the weights' column."""
    return (
        {"cluster_scales": [], "additive": True}
        | settings
        | {
            "encoder": {"clusterings": [], "offsets": [], "weights_column": None} | settings["encoder"],
            "usage": {"clusters": {}, "offset": None} | settings["usage"],
        }
    )


_STEPS = {1: _from_format_1, 2: _from_format_2}
