"""Formulas in x, as users type them on the command line."""
