"""Loops of the solvers, which see a summary and never the rows."""
