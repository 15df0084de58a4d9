"""A table to a `Dataset`: a matrix of finite numbers, and the `Encoder` that makes it again from new rows.

Start at `dataset.make_dataset`. It takes these steps in order, and `dask` takes the same ones by partition.

    inputs         the caller's arguments      ->  tables, and a `Plan` of the terms
    columns.types  each column in the plan     ->  a number, a date, a category, or left out
    schema         the plan and the types      ->  a `Schema`: what to read, and as what
    usable_rows    the tables                  ->  their cells, less the rows that cannot be used
    missing        the missing values          ->  refused, or filled with means
    learning       the usable rows             ->  an `Encoder`, with its levels, clusters, bases and classes
    account        what became of the table    ->  warnings, and a `Usage`
"""
