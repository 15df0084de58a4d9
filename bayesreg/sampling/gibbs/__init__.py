"""The compiled Gibbs sampler. `run.py` drives it, and docs/samplers.md explains it."""
