"""The headline coverage and width of the default interval for an ED50."""

from dose_coverage import ed50_scores, random_assays


def test_the_interval_of_an_ed50_covers_and_is_no_wider_than_the_log_logistic_one():
    found = ed50_scores(random_assays(6, seed=3)).loc["all"]
    assert found["coverage"] >= 0.93
    assert found["width / peer's"] <= 1
