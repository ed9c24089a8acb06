"""Coefficients found one at a time: stepwise regression and Taylor series.

They are nested here because importing `polytame.taylor` would rebind the function `pt.taylor`.
"""
