"""Compiled loops, and the threads that drive them."""
