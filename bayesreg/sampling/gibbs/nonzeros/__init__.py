"""The kernels for a sparse X. A sweep costs in proportion to its non-zeros, and nothing is factorised."""
