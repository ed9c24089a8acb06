"""Tables in; model files and source text out."""
