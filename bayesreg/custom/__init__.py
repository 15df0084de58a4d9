"""A model that the user extended in PyMC: its graph, its draws, and the likelihood that results read."""
