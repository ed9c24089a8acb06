"""Checks of a curve against its rows, made when a report or a table of residuals is asked for."""
