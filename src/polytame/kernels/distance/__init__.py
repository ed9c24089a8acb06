"""Loops for errors in x as well as y."""
