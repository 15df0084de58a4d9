"""A fit's own table, encoded again as it was for the fit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesreg.encoding import offsets
from bayesreg.encoding.columns.cluster_levels import Clustering
from bayesreg.encoding.dataset import Dataset, coded, encoded
from bayesreg.encoding.dependence import with_index_as_id
from bayesreg.encoding.encoder import Encoder, require_columns
from bayesreg.encoding.inputs import Inputs
from bayesreg.encoding.plan import Categorized, Plan
from bayesreg.encoding.response import Reading
from bayesreg.encoding.schema import Schema
from bayesreg.encoding.tables import as_table, has_names
from bayesreg.encoding.usable_rows import read_rows
from bayesreg.encoding.usage import Usage
from bayesreg.errors import BayesregError


def reencoded(
    data: Any, weights: Any, offset: Any, encoder: Encoder, usage: Usage, family: Reading
) -> Dataset:
    """`data` is a table, or the pair (X, y). Any `weights` and `offset` were given to the fit as values."""
    X, y = data if isinstance(data, tuple) and len(data) == 2 else (data, None)
    if not has_names(X) and (array := as_table(X, "data")).shape[1] == len(encoder.columns):
        X = array.set_axis(list(encoder.columns), axis=1)
        X = X.set_axis(y.index) if isinstance(y, pd.Series) and len(y) == len(X) else X
    if (offset is None) == (offsets.GIVEN in encoder.offsets):
        raise BayesregError("Give offset= as values if the fit was given it so, and otherwise leave it out.")
    if weights is None and encoder.weights_column is not None:
        weights = encoder.weights_column
    inputs = Inputs.of(X, y, weights, offset, family.response)
    inputs = inputs.with_table(with_index_as_id(inputs.table, encoder.repeating_ids))
    if y is not None and inputs.outcome.shape[1] == 1:
        inputs = replace(inputs, outcome=inputs.outcome.set_axis([encoder.response], axis=1))

    clusterings = tuple(each.columns for each in encoder.clusterings)
    plan = Plan(
        encoder.outcome,
        encoder.terms,
        clusterings=clusterings,
        offsets=encoder.offsets,
        companions=encoder.companions,
        strata=encoder.strata.columns if encoder.strata else (),
    )
    require_columns(
        [*encoder.columns, *encoder.cluster_columns, *encoder.offset_columns, *plan.strata],
        inputs.table,
        what="The table",
    )
    require_columns(
        plan.response_columns(), inputs.outcome, "For a response apart from X, give data=(X, y).", "The table"
    )
    categorical = {name: Categorized(each.column) for name, each in encoder.categories.items()}
    schema = Schema(plan, {}, encoder.numeric_columns, categorical, encoder.dates, {})
    rows = read_rows(schema, inputs, "drop" if encoder.fills is None else "impute", family.response)

    clusters = None
    if clusterings:
        labels = pd.DataFrame(rows.clusters.labels)
        clusters = np.column_stack([each.positions(labels) for each in encoder.clusterings])
        learned = (
            Clustering.learn(each.columns, rows.clusters.labels)[0] if each.is_hashed else each
            for each in encoder.clusterings
        )
        encoder = replace(encoder, clusterings=tuple(learned))
    missing = rows.tallies.missing
    usage = replace(usage, rows_given=missing.rows, dropped_rows=missing.dropped_rows)
    return coded(encoded(rows, inputs.table, encoder, usage, clusters, family), family)
