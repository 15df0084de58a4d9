"""Tables of the draws."""
