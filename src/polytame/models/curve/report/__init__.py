"""What `fit.summary()` tells."""
