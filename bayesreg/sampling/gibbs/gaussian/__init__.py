"""The kernels that draw b from a Gaussian problem, whose rows are fixed or have latent weights."""
