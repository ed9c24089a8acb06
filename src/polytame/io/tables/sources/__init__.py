"""File formats, each as rows of text cells."""
