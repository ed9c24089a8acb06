"""Seeded problems, shared by the accuracy tests and the benchmarks."""
