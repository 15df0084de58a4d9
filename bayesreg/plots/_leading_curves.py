"""The curves that a report shows. They need no rows, and show none."""

from __future__ import annotations

import numpy as np
import pandas as pd

from bayesreg.plots._curve import draw_bands
from bayesreg.plots._figure import Figure, few_ticks, finish, panels
from bayesreg.plots._labels import label
from bayesreg.plots._style import styled
from bayesreg.results.effects.leading import VariableEffect


@styled()
def leading_curves(effects: list[VariableEffect], subject: str, width: float) -> Figure:
    """Of ordered classes, only the highest. `subject` is what the curves are of."""
    figure, axes = panels(len(effects), width, least=1.9, height=1.8, sharey=True)
    for panel, effect in zip(axes, effects, strict=True):
        table = effect.of_last_level(effect.curve)
        x = (pd.to_datetime(table["value"]) if effect.is_date else table["value"]).to_numpy()
        draw_bands(panel, x, {f"posterior {effect.center}": table.drop(columns="value")})
        panel.set_xlabel(label(effect.variable, 22))
        few_ticks(panel.yaxis, 4)
        if effect.is_date:
            panel.set_xticks(x[[0, -1]], np.datetime_as_string(x[[0, -1]], "D"))
        else:
            few_ticks(panel.xaxis, 4)
    return finish(figure, f"The height is {subject}.")
