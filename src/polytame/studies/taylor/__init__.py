"""The study of the digits that survive in Taylor coefficients."""
