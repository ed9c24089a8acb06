"""Functions of the inputs: what is evaluated, proved, saved and exported."""
