"""The stretch moves of σ and the strengths."""
