"""The pictures of studies, drawn from their tables."""
