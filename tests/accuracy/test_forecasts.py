"""The headline of forecasts. The end tangents have 1.24 of a line's RMSE, and 16 at worst."""

from forecasts import forecast_scores
from scipy.stats import gmean


def test_forecasts_of_real_series_beat_a_line_and_their_bands_hold():
    scores = forecast_scores("tuning")
    assert gmean(scores["RMSE / line"]) <= 0.86
    assert scores["RMSE / line"].max() <= 1.9
    assert scores["coverage"].mean() >= 0.92
