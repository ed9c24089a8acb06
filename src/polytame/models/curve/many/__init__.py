"""Many curves: those of `pt.fit_many`, and those of a file's groups."""
