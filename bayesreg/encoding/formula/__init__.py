"""Formulas, and the arithmetic on columns that they can hold."""
