"""What a curve for counts does otherwise than one for readings."""
