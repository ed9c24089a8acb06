"""Quantile curves: the exact optimum for a given degree, and otherwise a smoothed one."""

from polytame.solve.losses.quantile.fitting import solve_quantile as solve_quantile
