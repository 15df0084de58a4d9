"""scikit-learn's own fits, which referee the mode."""
