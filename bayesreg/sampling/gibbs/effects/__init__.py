"""The moves of random intercepts and of their scales."""
