"""What is made from a fitted model: its report, its picture and its source text."""
