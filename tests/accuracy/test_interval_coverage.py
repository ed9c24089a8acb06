import pytest
from interval_coverage import coverage_by_fifth
from problems.public_tables import TUNING, suite


@pytest.mark.parametrize(("source", "score"), [("ggplot2/diamonds", 2200), ("ISLR/Wage", 150)])
def test_each_fifth_of_a_real_table_is_covered_by_narrow_intervals(source, score):
    (found,) = coverage_by_fifth(suite(tuple(t for t in TUNING if t.source == source))).values()
    assert found.fifths == pytest.approx(0.9, abs=0.05)
    assert found.score < score
