"""The `Surface` that users hold: a polynomial in several inputs."""
