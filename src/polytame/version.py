"""The release, for `pt.__version__` and for reports."""

VERSION = "0.2.0"
