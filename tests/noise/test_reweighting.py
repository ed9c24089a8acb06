import numpy as np
import pytest

from polytame.noise.reweighting import Reweighting


class Iteration(Reweighting):
    """Steps along a given map, with no rows behind it."""

    def __init__(self, update, loss=None):
        self.update, self.loss = update, loss

    def summarise(self, estimate):
        return self.loss and self.loss(estimate)

    def solve(self, estimate, sums):
        return self.update(estimate)

    def overlap(self, step, other):
        return 1e20 * (step.end - step.start) * (other.end - other.start)

    def overshoots(self, step, estimate, sums):
        return self.loss is not None and sums > step.sums


@pytest.mark.parametrize("slope", [0.5, -0.9, -1.0, -3.0])
def test_steps_that_swing_are_damped_onto_the_fixed_point(slope):
    estimate, settled = Iteration(lambda c: 2 + slope * (c - 2)).run(7.0, 200)
    assert settled
    assert estimate == pytest.approx(2, abs=1e-9)


def test_newton_steps_that_overshoot_are_shortened():
    # From beyond 1, full steps on √(1 + c²) run away.
    estimate, settled = Iteration(lambda c: -(c**3), lambda c: np.hypot(1, c)).run(3.0, 100)
    assert settled
    assert estimate == pytest.approx(0, abs=1e-9)


def test_a_fit_that_runs_out_of_rounds_says_so():
    assert Iteration(lambda c: c + 1).run(0.0, 5) == (4.0, False)
