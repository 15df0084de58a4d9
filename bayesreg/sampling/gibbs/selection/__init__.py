"""The kernels that move columns in and out: by a horseshoe's local scales, or by indicators."""
