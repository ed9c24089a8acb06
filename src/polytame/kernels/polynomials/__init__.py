"""Loops on the coefficients and values of polynomials."""
