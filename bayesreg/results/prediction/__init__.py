"""Predictions for new rows, and for rows that were held out."""
