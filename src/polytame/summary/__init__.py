"""Rows reduced to what solvers need, and the passes that reduce them."""
