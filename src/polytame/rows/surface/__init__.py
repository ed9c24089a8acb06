"""The rows of a surface: the door, and the units that passes read them in."""
