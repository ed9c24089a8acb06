"""The programs that polytame is compared with."""
