"""Generalised distance regression: x is uncertain, or errors have a known covariance."""
