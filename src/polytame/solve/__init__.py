"""Solvers: small matrices against a summary."""
