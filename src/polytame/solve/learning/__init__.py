"""Learn the noise of a curve together with the curve: its size, tails, slips and correlation."""
