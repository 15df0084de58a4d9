"""Compilation by Numba, its cache on disk, and Normal draws for compiled code."""
