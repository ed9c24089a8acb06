"""Which functions an additive model holds."""
