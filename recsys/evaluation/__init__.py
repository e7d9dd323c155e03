"""Scores, on held-out rows, the same model code that a run publishes."""
