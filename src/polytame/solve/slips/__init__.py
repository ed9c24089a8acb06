"""What the rows alone show of slips, before or apart from any fit."""
