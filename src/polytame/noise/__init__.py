"""How y scatters about a function, and the one loop that reweights the rows for it."""
