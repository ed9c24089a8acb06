"""True rows that look like slips, and slips side by side that look like the curve."""

import numpy as np
import pytest
from problems.surfaces import grid

import polytame as pt


def gentle_rows(count, rng):
    x = np.linspace(0, 1, count)
    truth = 3 + x + np.sin(4 * x)
    return x, truth + 0.005 * rng.normal(size=count), truth


@pytest.mark.parametrize("count", [20, 100])
@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("curve", [np.log, lambda x: x**-0.5])
def test_an_end_that_leaps_is_followed(curve, side, count, rng):
    x = np.linspace(0.001, 1, count)
    fit = pt.fit(side * x, curve(x) + 0.003 * rng.normal(size=count))
    assert not fit.noise.outliers.size
    assert fit(side * x[0]) == pytest.approx(curve(x[0]), rel=0.02)


@pytest.mark.parametrize("row", [0, 1, 2])
def test_a_slip_against_a_leap_is_listed(row, rng):
    x = np.linspace(0.01, 1, 60)
    y = np.log(x) + 0.003 * rng.normal(size=60)
    y[row] += 8
    assert pt.fit(x, y).noise.outliers.tolist() == [row]


@pytest.mark.parametrize("count", [14, 20, 100])
@pytest.mark.parametrize("row", [0, 5, -1])
@pytest.mark.parametrize(
    "slip", [lambda y: y / 10, lambda y: y + 0.09 * np.sign(y - 2)], ids=["point", "digits"]
)
def test_a_misprint_in_a_precise_table_is_listed(slip, row, count):
    x = np.linspace(0, 1, count)
    y = np.exp(2 * x).round(3)
    y[row] = slip(y[row])
    fit = pt.fit(x, y)
    assert fit.noise.outliers.tolist() == [row % count]
    assert fit(x) == pytest.approx(np.exp(2 * x), abs=0.03)


@pytest.mark.parametrize("levels", [(7, 5), (8, 8), (10, 10)])
def test_a_corner_that_leaps_is_followed(levels, rng):
    x = grid(*levels)
    truth = (1 + x @ [3, 2]) ** -3.0
    surface = pt.fit(x, truth + 1e-4 * rng.normal(size=truth.size))
    assert not surface.noise.outliers.size
    assert surface(x) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("count", [40, 300, 12_000])
@pytest.mark.parametrize(
    "slip",
    [lambda y: 0.0, lambda y: -9999.0, lambda y: 10 * y, lambda y: y / 1000],
    ids=["zero", "code", "tenfold", "thousandth"],
)
def test_a_run_of_slips_is_left_out(slip, count, rng):
    x, y, truth = gentle_rows(count, rng)
    run = count // 2 + np.arange(count // 10)
    y[run] = slip(y[run])
    fit = pt.fit(x, y)
    assert fit.noise.outliers.tolist() == run.tolist()
    assert fit(x) == pytest.approx(truth, abs=0.02)


def test_a_held_reading_is_left_out_but_for_its_first_row(rng):
    x, y, _ = gentle_rows(100, rng)
    y[10:20] = y[10]
    assert pt.fit(x, y).noise.outliers.tolist() == list(range(11, 20))


@pytest.mark.parametrize("factor", [1e-150, -2.54, 1e150])
def test_runs_do_not_depend_on_units_or_order(factor, rng):
    x, y, _ = gentle_rows(100, rng)
    y[20:25], y[60:66] = 0.0, 10 * y[60:66]
    order = rng.permutation(100)
    listed = pt.fit(factor * x[order], factor * y[order]).noise.outliers
    assert sorted(order[listed]) == [*range(20, 25), *range(60, 66)]


@pytest.mark.parametrize(("rows", "factor"), [(slice(75, None), 10), (slice(45, 65), 0)])
def test_a_lasting_step_or_a_long_shutdown_is_followed(rows, factor, rng):
    x = np.arange(100.0)
    truth = 5 + 0.02 * x
    truth[rows] *= factor
    fit = pt.fit(x, truth * (1 + 0.03 * rng.normal(size=100)))
    assert not fit.noise.outliers.size
    assert fit(x) == pytest.approx(truth, rel=0.1, abs=0.3)


@pytest.mark.parametrize("sd", [0, 0.5])
@pytest.mark.parametrize("limits", [(-np.inf, 960), (30, np.inf)])
def test_one_saturated_reading_at_an_end_is_followed(limits, sd, rng):
    x = np.arange(21.0)
    fit = pt.fit(x, np.clip(50 * x + sd * rng.normal(size=21), *limits))
    assert not fit.noise.outliers.size
    assert fit(x) == pytest.approx(np.clip(50 * x, *limits), abs=2)


def test_a_run_between_given_breakpoints_is_followed(rng):
    x, y, _ = gentle_rows(101, rng)
    y[50:56] = 0.0
    fit = pt.fit(x, y, pieces=[0.495, 0.555])
    assert not fit.noise.outliers.size
    assert fit(0.52) == pytest.approx(0, abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("constant", [0, 5])
@pytest.mark.parametrize("count", [30, 200])
def test_a_spike_in_constant_rows_is_listed(count, constant):
    x = np.arange(count)
    assert pt.fit(x, constant + 7.3 * (x == 14)).noise.outliers.tolist() == [14]


def test_chance_runs_of_common_zeros_get_no_piece(rng):
    pieces = []
    for x in rng.random((10, 3000)):
        y = (rng.random(x.size) > 0.15) * rng.normal(100 + 50 * x, 5)
        pieces.append(len(pt.fit(x, y).pieces))
    assert np.count_nonzero(np.array(pieces) > 1) <= 1


def test_a_few_narrow_peaks_are_not_taken_for_correlation(rng):
    x = np.linspace(0, 1, 150)
    peaks = [(1, 0.3, 0.015), (0.6, 0.6, 0.012), (0.8, 0.8, 0.022)]
    truth = sum(height * np.exp(-(((x - at) / width) ** 2)) for height, at, width in peaks)
    assert sum(pt.fit(x, rng.normal(truth, 0.1))(0.3) < 0.5 for _ in range(60)) <= 1


def test_a_pulse_is_followed(rng):
    x, y, truth = gentle_rows(100, rng)
    pulse = 20.0 * (np.abs(x - 0.5) < 0.04)
    fit = pt.fit(x, y + pulse)
    assert not fit.noise.outliers.size
    assert fit(x) == pytest.approx(truth + pulse, abs=0.03)
