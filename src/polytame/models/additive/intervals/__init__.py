"""Intervals: the size and shape of the noise, and what is known beyond the training range."""
