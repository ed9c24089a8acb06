"""Slips are listed, and true rows that look like them are not."""

import pytest
from slip_suites import score

import polytame as pt

# The least number of tables that must be right.
FLOORS = {
    "leaping_ends": 67,
    "slips_at_an_end": 48,
    "slips_by_a_leap": 22,
    "runs_in_another_unit": 18,
    "stuck_runs": 19,
    "pulses_and_peaks": 31,
    "sharp_corners": 31,
    "slips_on_a_grid": 21,
    "held_readings": 19,
    "plateaus": 29,
    "jumps": 39,
    "narrow_peaks": 46,
    "sparse_tails": 31,
    "inner_slips": 67,
    "many_slips": 47,
}


@pytest.mark.filterwarnings("ignore::polytame.PolytameWarning")
@pytest.mark.parametrize("kind", FLOORS)
def test_slips_are_told_from_true_rows(kind):
    right, _ = score(pt.fit, "tuning", f"^{kind}$")[kind]
    assert right >= FLOORS[kind]
