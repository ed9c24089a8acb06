"""The solvers of surfaces."""
