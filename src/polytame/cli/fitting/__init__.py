"""The parts of `polytame fit`: one curve, a curve for each group, or an additive model."""
