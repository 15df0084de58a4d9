from tests.results.conftest import table  # noqa: F401
