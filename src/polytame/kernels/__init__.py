"""Compiled loops, by job in the folders. The files here compile, cache and drive them."""
