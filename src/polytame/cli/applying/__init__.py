"""Applying a saved model: the parts of `polytame predict`, `invert` and `export`."""
