from tests.results.conftest import any_fit, dask_fit, fit, flat, kinds, make, table  # noqa: F401
