"""The minimax polynomial of a function over a whole interval."""
