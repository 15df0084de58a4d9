"""Which variables to keep."""
