"""The passes over the rows of a surface."""
