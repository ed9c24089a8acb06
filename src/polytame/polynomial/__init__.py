"""Bases, the `Polynomial` value, conversions and roots."""
