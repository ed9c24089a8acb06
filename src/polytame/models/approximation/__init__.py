"""The minimax approximation of a function, as a `Fit`."""
