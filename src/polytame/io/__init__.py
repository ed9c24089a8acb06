"""Tables in; model files, reports and source text out."""
