"""The page that `fit.report` writes."""
