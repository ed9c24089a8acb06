"""How a curve goes on beyond its rows, and how wrong that may be."""
