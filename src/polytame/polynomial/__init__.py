"""Bases, the `Polynomial` value, conversions, roots and proofs."""
