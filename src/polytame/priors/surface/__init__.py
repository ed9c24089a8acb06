"""What is assumed of a surface: the automatic fit's priors, and penalties."""
