"""The scale on which a column of numbers, or of ordered categories, gets its local detail."""
