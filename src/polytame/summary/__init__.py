"""Checked inputs, reduced to small mergeable summaries."""
