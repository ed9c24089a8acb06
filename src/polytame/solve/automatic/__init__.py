"""The automatic fit of a curve, with and without constraints."""
