"""What a plot of a fit shows."""
