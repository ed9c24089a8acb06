"""The choice of pieces: quick proposals from a series of the rows, then their evidence."""
