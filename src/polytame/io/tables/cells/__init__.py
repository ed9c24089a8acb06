"""What the text of a cell means: a number, a date, a duration, a label or a gap."""
