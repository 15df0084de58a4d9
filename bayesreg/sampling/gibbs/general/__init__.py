"""The kernels for any family, which read only the likelihood's value and derivatives."""
