"""Constraints as users state them, as matrices, and the projection onto them."""
