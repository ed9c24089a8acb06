"""The result of `pt.fit` for several columns."""

from polytame.models.surface.state import SurfaceState


class Surface(SurfaceState):
    """A fitted polynomial in 2 to 8 inputs, made by `pt.fit` or `pt.load`. Call it to predict."""
