"""What users fit: thin arrangements of rows, noise, priors and solvers."""
