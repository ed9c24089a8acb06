"""One fitted curve, and what can be asked of it."""
