"""Learning the noise of a surface, with the tails and sizes that curves use."""
