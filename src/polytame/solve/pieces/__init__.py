"""Where one polynomial is not enough: the choice of pieces, their fits and their joins."""
