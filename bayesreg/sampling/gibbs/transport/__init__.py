"""The kernel for many rows and more columns, which carries b along with σ and the spreads."""
