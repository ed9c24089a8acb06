"""Which rows and columns of a file hold the data."""
