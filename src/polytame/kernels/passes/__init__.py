"""Loops over the rows."""
