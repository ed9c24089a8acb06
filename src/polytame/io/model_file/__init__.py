"""Model files: versioned JSON with a checksum. Reading one never runs code from it.

`document` is the file, and `schema` turns objects into its plain values and back. `function` has
the record that all models share, and `format_1` brings the files of release 0.1.0 up to date.
"""
