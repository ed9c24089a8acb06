"""`fit.simplified()`: the shortest curve that stays near a fit."""
