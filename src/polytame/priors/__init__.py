"""What is believed of a function before the rows are seen."""
