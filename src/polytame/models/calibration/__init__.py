"""Scores to probabilities, by a smooth and strictly increasing map."""
