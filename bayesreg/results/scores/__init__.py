"""How well fits predict, and which predicts best."""
