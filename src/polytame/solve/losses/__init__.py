"""Curves under losses other than the squared one, each built on the least-squares solvers."""
