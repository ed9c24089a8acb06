"""Bands and inverse prediction."""
