"""Curves made of several polynomials, each in x or in a logarithm of it."""
