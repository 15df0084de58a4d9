"""ArviZ's plots, drawn on our own panels."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayesreg._util.types import Floats

SAMPLE_DIMS = ["chain", "draw"]


@contextmanager
def arviz() -> Iterator[Any]:
    """ArviZ's plotting module, without notices about ArviZ's own code or advice to call its functions."""
    import arviz_plots

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz|xarray")
        warnings.filterwarnings("ignore", "Variables .* look binary")
        yield arviz_plots


def as_tree(values: Floats) -> xr.DataTree:
    """values[chain, draw, panel] as a tree. Panels go by number, so ArviZ never sees a user's name."""
    dims = (*SAMPLE_DIMS, "panel")
    coords = {dim: np.arange(size) for dim, size in zip(dims, values.shape, strict=True)}
    return xr.DataTree.from_dict({"posterior": xr.Dataset({"value": (dims, values)}, coords)})


def collection(data: xr.Dataset, axes: Axes | Sequence[Axes], **aesthetics: Any) -> Any:
    """A `PlotCollection` on one panel, or on one for each `panel` of the data."""
    from arviz_plots import PlotCollection

    def boxed(value: Any) -> Any:
        box = np.empty((), dtype=object)
        box[()] = value
        return box

    if isinstance(axes, Axes):
        viz = xr.Dataset({"figure": boxed(axes.figure), "plot": boxed(axes)})
    else:
        plots = xr.DataArray(np.array(axes, dtype=object), {"panel": data["panel"]})
        viz = xr.Dataset({"figure": boxed(axes[0].figure), "plot": plots})
    return PlotCollection(data, xr.DataTree(viz), backend="matplotlib", **{"aes": {}, **aesthetics})
