"""A Dask data frame, encoded partition by partition."""
