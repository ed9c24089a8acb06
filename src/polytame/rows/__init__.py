"""Checked rows, in memory, in batches or on a cluster, behind one `reduce`."""
