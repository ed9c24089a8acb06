"""`pt.taylor`: the Taylor coefficients of a function, from its values."""
