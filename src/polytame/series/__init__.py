"""Coefficients found one at a time: stepwise regression and Taylor series."""
