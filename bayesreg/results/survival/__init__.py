"""What a fit of survival times gives: its scores, its baseline hazard and its curves."""
