"""C in float and in fixed point, compiled and run under the undefined-behaviour sanitizer."""

import functools
import os
import re
import shutil

import devices
import numpy as np
import pytest

import polytame as pt
from polytame.cli import main
from polytame.io.export.device.horner import FixedHorner

pytestmark = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")

LEAST, MOST = -(2**31), 2**31 - 1
COUNTS = np.linspace(0, 4095, 400)
UNIT = np.linspace(0, 1, 400)
STEP = 1 / (1 + np.exp(-30 * (UNIT - 0.5)))
RISING = {"shape": "increasing"}


def jump():
    y = np.where(COUNTS > 1500, 8, 0) + np.sqrt(COUNTS + 100) / 10
    return pt.fit(COUNTS, y + np.random.default_rng(0).normal(0, 0.001, y.size))


def decades():
    x = np.geomspace(1, 1e8, 300)
    return pt.fit(x, np.log(x) ** 2 / 9, degree=2, log_x=True)


def doses():
    x = np.array([0, 10, 30, 100, 300, 1000, 3000])
    return pt.fit(x, [0, 1, 4, 22, 41, 49, 50], degree=1, noise=pt.Binomial(50), log_x=True)


CURVES = {
    "thermistor": lambda: devices.thermistor()[2],
    "short thermistor": lambda: devices.thermistor(0, 70)[2],
    "gentle": lambda: pt.fit(COUNTS * 11 - 9000, np.exp(UNIT), degree=9),
    "jump": jump,
    "decades": decades,
    "doses": doses,
    "corners": lambda: pt.fit(COUNTS, np.abs(COUNTS - 1000.5) / 99, degree=1, pieces=[1000.5, 3e3]),
    "rate": lambda: pt.fit(COUNTS, np.rint(np.exp(6 * UNIT - 3)), degree=2, noise=pt.Poisson()),
    "waves": lambda: pt.fit(COUNTS * 16 - 30000, np.sin(20 * UNIT), degree=40),
    "bounded": lambda: pt.fit(COUNTS, 1.2 * STEP - 0.1, degree=12, bounds=(0.1, 0.9), **RISING),
    "plateaus": lambda: pt.fit(COUNTS * 256, -STEP, degree=16, shape="decreasing"),
    "all integers": lambda: pt.fit(LEAST + UNIT * (MOST - LEAST), (UNIT - 0.4) ** 3, degree=3),
    "level": lambda: pt.fit([-5, 90], [2.5, 2.5], degree=0),
}
DIRECTIONS = {"plateaus": -1, "corners": 0, "waves": 0, "rate": 0}


@functools.cache
def curve(name):
    return CURVES[name]()


def domain_of(source):
    return tuple(map(float, re.search(r"domain is (\S+) to (\S+)\. ", source).groups()))


def integers_for(source):
    """All of a short domain. Of a long one, a spread, and runs at random and around each join."""
    low, high = map(int, domain_of(source))
    if high - low <= 2**20:
        return np.arange(low, high + 1, dtype=np.int32)
    numbers = [int(word) for word in re.findall(r"-?\d+", source)]
    centres = np.r_[numbers, np.random.default_rng(0).integers(low, high, 200)]
    runs = (centres[:, None] + np.arange(-200, 200)).ravel()
    spread = np.r_[np.linspace(low, high, 10**5), low + np.geomspace(1, high - low, 10**4)]
    return np.unique(np.r_[runs, spread].clip(low, high).astype(np.int32))


def check_fixed(fit, scale, tolerance, direction, folder):
    source = fit.export("c", number="int32", scale=scale, tolerance=tolerance)
    assert not re.search(r"float|double|\d\.\d", re.sub("//.*", "", source))
    x = integers_for(source)
    outside = np.array([LEAST, max(int(x[0]) - 1, LEAST), min(int(x[-1]) + 1, MOST), MOST], "i4")
    results, held = np.split(devices.run(source, np.r_[x, outside], folder).astype(int), [-4])
    error, stated = np.abs(results / scale - fit(x)).max(), devices.stated_error(source)
    assert error <= stated <= (tolerance or 1 / scale)
    assert stated <= 2 * error + 1e-12
    assert (direction * np.diff(results) >= 0).all()
    assert not direction or "It never" in source
    assert held.tolist() == results[[0, 0, -1, -1]].tolist()
    return results


@pytest.mark.parametrize("name", CURVES)
def test_fixed_point_meets_its_stated_error_and_keeps_order(name, tmp_path):
    for scale, tolerance in ((1000, 0.004), (10**4, None)):
        results = check_fixed(curve(name), scale, tolerance, DIRECTIONS.get(name, 1), tmp_path)
        low, high = {"bounded": (0.1, 0.9), "doses": (0, 1)}.get(name, (-np.inf, np.inf))
        assert low <= results.min() / scale <= results.max() / scale <= high


@pytest.mark.parametrize("name", CURVES)
def test_float_meets_its_stated_error(name, tmp_path):
    fit = curve(name)
    for tolerance in (0.002, None):
        source = fit.export("c", number="float32", tolerance=tolerance)
        low, high = np.float32(domain_of(source))
        starts = np.float32(re.findall(r"\{(\S+?)f,", source))
        spread = np.r_[np.linspace(low, high, 10**5), low + np.geomspace(1e-9, high - low, 10**4)]
        x = np.r_[spread, starts, np.nextafter(starts, low)].astype(np.float32).clip(low, high)
        outside = np.float32([low, -np.inf, high, 3e38, np.nan])
        results, held = np.split(devices.run(source, np.r_[x, outside], tmp_path), [-5])
        y, stated = fit(x.astype(float)), devices.stated_error(source)
        assert np.abs(results - y).max() <= stated <= (tolerance or 1.01e-6 * np.abs(y).max())
        np.testing.assert_array_equal(held, [held[0], held[0], held[2], held[2], np.nan])
        assert name != "bounded" or 0.1 <= float(results.min()) <= float(results.max()) <= 0.9


@pytest.mark.parametrize("x_size, y_size", [(1e-12, 1e20), (1e25, 1e-20)])
def test_float_serves_any_units(x_size, y_size, tmp_path):
    fit = pt.fit(UNIT * x_size, np.exp(3 * UNIT) * y_size, degree=12)
    source, x = fit.export("c", number="float32"), np.float32(UNIT * x_size)
    error = np.abs(devices.run(source, x, tmp_path) - fit(x.astype(float))).max()
    assert error <= devices.stated_error(source) <= 2.1e-5 * y_size


def test_results_may_fill_32_bits(tmp_path):
    check_fixed(pt.fit(COUNTS, 2.14 * np.sin(3.14 * UNIT - 1.57), 9), 10**9, 1e-6, 1, tmp_path)


def test_rounding_does_not_build_up_along_a_slow_fall(tmp_path):
    fit = pt.fit(np.geomspace(1e6, 2e8, 50), np.linspace(301, 300, 50), degree=1, log_x=True)
    check_fixed(fit, 10**6, 6e-6, -1, tmp_path)


@pytest.mark.parametrize("span, origin", [(255, 0), (200, 100), (361, 180)])
def test_the_proof_of_order_holds_at_every_input(span, origin):
    generator, proved = np.random.default_rng(1), 0
    for _ in range(300):
        coefficients = generator.integers(-1500, 1500, generator.integers(2, 6)).tolist()
        drop, extra = generator.integers(3, size=2).tolist()
        horner = FixedHorner(tuple(coefficients), span, drop, extra, origin)
        y = horner(distances := np.arange(span + 1))
        highest, shortfall = horner.enclosure(distances)
        assert (highest - shortfall <= y).all() and (y <= highest).all()
        assert np.abs(y).max() <= horner.extents()[0]
        for sign in filter(horner.is_proved_monotone, (1, -1)):
            assert (sign * np.diff(y) >= 0).all()
            proved += 1
    assert proved > 60


def test_a_shape_on_part_of_the_domain_is_kept_there(tmp_path):
    peak = [pt.Shape("increasing", on=(None, 2000)), pt.Shape("decreasing", on=(2000, None))]
    fit = pt.fit(COUNTS, np.minimum(np.sin(np.pi * UNIT), 0.7), degree=14, constraints=peak)
    results = check_fixed(fit, 10**4, 0.003, 0, tmp_path)
    assert (np.diff(results[:2000]) >= 0).all() and (np.diff(results[2001:]) <= 0).all()


def test_times_are_in_seconds(tmp_path):
    dates = np.datetime64("2024-01-01", "s") + np.arange(30) * 86400
    fit = pt.fit(dates, np.sqrt(np.arange(30) + 5), degree=5)
    source = fit.export("c", number="int32", scale=1000)
    results = devices.run(source, dates.astype(np.int32), tmp_path)
    assert np.abs(results / 1000 - fit(dates)).max() <= devices.stated_error(source)
    assert "Rounding x to a float moves y" in fit.export("c", number="float32")


def test_a_fit_that_refuses_to_extrapolate_gives_nan_in_float(tmp_path):
    source = pt.fit([0.1, 0.7], [1, 2], 1, extrapolate="raise").export("c", number="float32")
    results = devices.run(source, np.float32([0.09, 0.1, 0.7, 0.71]), tmp_path)
    np.testing.assert_allclose(results, [np.nan, 1, 2, np.nan], rtol=1e-6)


def test_an_approximation_states_its_own_error_too():
    source = pt.approximate(np.exp, (0, 1), degree=4).export("c", number="float32")
    assert "The fit approximates a function, with a worst error of 2.7" in source


@pytest.mark.parametrize("control", [-1.0, 0.3])
def test_a_zero_dose_is_in_the_domain_wherever_its_level_lies(control, tmp_path):
    dose = np.array([0, 10, 30, 100, 300, 1000])
    fit = pt.fit(dose, np.r_[control, np.log(dose[1:] / 10)], 1, log_x=True)
    for x, scale in ((np.arange(1001, dtype=np.int32), 1000), (np.float32(UNIT * 20), None)):
        source = fit.export("c", number=x.dtype.name, scale=scale)
        results = devices.run(source, x, tmp_path) / (scale or 1)
        assert np.abs(results - fit(x.astype(float))).max() <= devices.stated_error(source)
        assert results[0] == pytest.approx(control, abs=0.002)


def from_the_function(source):
    return float(re.search(r"In all, this code is within (\S+)", source)[1])


def test_the_distance_from_an_approximated_function_is_stated(tmp_path):
    fit = pt.approximate(np.sqrt, (0, 4095), degree=3, tolerance=0.01)
    source, x = fit.export("c", number="int32", scale=256, tolerance=0.01), np.arange(4096)
    error = np.abs(devices.run(source, x.astype(np.int32), tmp_path) / 256 - np.sqrt(x)).max()
    assert devices.stated_error(source) < error <= from_the_function(source) <= 0.02


@pytest.mark.parametrize(
    ("f", "domain", "options"),
    [
        (np.exp, (-20, 20), {"degree": 4, "tolerance": 1e-5}),
        (np.sin, (-0.78, 0.78), {"terms": [1, 3, 5, 7]}),
        (np.log1p, (0, 1), {"terms": range(1, 9)}),
        (lambda x: np.sin(x / 200) ** 2, (-100, 30), {"terms": [2, 4, 6]}),
    ],
)
def test_a_relative_error_stays_relative_in_float(f, domain, options, tmp_path):
    fit = pt.approximate(f, domain, relative=True, **options)
    source = fit.export("c", number="float32")
    x = np.outer(domain, np.r_[np.geomspace(1e-12, 0.01, 200), np.linspace(0.01, 0.999, 4000)])
    x = x[x != 0].astype(np.float32)
    error = np.abs(devices.run(source, x, tmp_path) / f(x.astype(float)) - 1).max()
    assert error <= from_the_function(source) <= 1.01 * (fit.worst_error + 1e-6)
    with pytest.raises(pt.InputError, match="lose its relative error"):
        fit.export("c", tolerance=1e-3)


def test_a_scale_that_rounds_the_curve_away_is_warned_of():
    with pytest.warns(UserWarning, match="steps of 1 in y, which varies by only 1. "):
        pt.fit(COUNTS, UNIT, degree=1).export("c", number="int32")


def test_a_short_polynomial_needs_no_table():
    fit = pt.fit(COUNTS, 1 + UNIT + UNIT**2, degree=6)
    for options in ({"number": "float32"}, {"number": "int32", "scale": 1000}):
        assert "one polynomial of degree 2" in fit.export("c", **options)


def test_a_thermistor_takes_a_small_table_and_only_32_bit_products():
    source = curve("thermistor").export("c", number="int32", scale=1000, tolerance=0.01)
    row = sum(int(bits) // 8 for bits in re.findall(r"int(\d+)_t \w+;", source))
    assert source.count("},") * -(-row // 4) * 4 <= 160
    assert "int64_t" not in source


def test_a_thermistor_over_a_short_range_needs_no_table():
    source = curve("short thermistor").export("c", number="int32", scale=1000, tolerance=0.01)
    assert "one polynomial of degree 7" in source and "int64_t" not in source


@pytest.mark.skipif(not os.environ.get("POLYTAME_TEST_CORTEX"), reason="needs a cross-compiler")
@pytest.mark.parametrize(
    "ends, processor, bits",
    [((-40, 125), "cortex-m0", 16), ((-40, 125), "cortex-m4", 16), ((0, 70), "cortex-m4", 32)],
)
def test_a_thermistor_takes_a_quarter_of_a_tables_bytes(ends, processor, bits, tmp_path):
    counts, celsius, fit = devices.thermistor(*ends)
    source = fit.export("c", number="int32", scale=1000, tolerance=0.01)
    size, calls = devices.cross_compiled(source, processor, tmp_path)
    table, _ = devices.interpolated_table(counts, celsius, 0.01, bits)
    assert size <= devices.cross_compiled(table, processor, tmp_path)[0] / 4
    assert not calls


@pytest.mark.parametrize(
    "options, message",
    [
        ({"number": "int16"}, "number must be one of"),
        ({"language": "python", "number": "float32"}, 'only for language="c"'),
        ({"scale": 10}, 'only for number="int32"'),
        ({"number": "int32", "scale": 0}, "scale must be above 0"),
        ({"number": "int32", "scale": 1e8}, r"past 32 bits. Use scale=1e\+07"),
        ({"number": "int32", "scale": 10, "tolerance": 0.01}, "steps of 0.1 in y. Raise scale"),
        ({"number": "float32", "tolerance": 1e-6}, "cannot be met in float"),
        ({"number": "float32", "tolerance": -1}, "tolerance must be above 0"),
        ({"number": "float32", "name": "int"}, "cannot name a C function"),
    ],
)
def test_refusals_give_the_cause(options, message):
    with pytest.raises(pt.InputError, match=message):
        curve("thermistor").export(**{"language": "c"} | options)


def test_a_surface_far_from_zero_says_what_rounding_its_inputs_costs(tmp_path):
    x = np.mgrid[0:600:7j, -20:80:5j].reshape(2, -1).T
    y = 0.01 * x[:, 0] + 1e-5 * x.prod(axis=1)
    assert "Rounding" not in pt.fit(x, y, 2).export("c", number="float32")
    source = pt.fit(x + 1e8, y, 2).export("c", number="float32")
    error = np.abs(devices.run(source, np.float32(x + 1e8), tmp_path) - y).max()
    assert 0.01 < error <= float(re.search(r"moves y by up to (\S+)\.", source)[1]) < 0.2


def test_x_in_the_wrong_units_is_named():
    with pytest.raises(pt.InputError, match=r"holds none of those\. Fit with x as the device"):
        pt.fit([0.1, 0.9], [1, 2], 1).export("c", number="int32")
    with pytest.warns(pt.PolytameWarning, match="holds 3 of those"):
        pt.fit([0.3, 3.1], [1, 99], 1).export("c", number="int32")
    with pytest.raises(pt.InputError, match="cannot hold x"):
        pt.fit([1e9, 1e9 + 1], [1, 2], 1).export("c", number="float32")


@pytest.mark.parametrize("columns, degree", [(2, 9), (4, 3)])
def test_a_surface_in_float_meets_its_stated_error(columns, degree, tmp_path):
    generator = np.random.default_rng(2)
    units, gains = generator.uniform(size=(300, columns)), np.array([4095, 3, 1e-6, 1])[:columns]
    table = units * gains + np.array([0, 1000.1, 0, -7])[:columns]
    surface = pt.fit(table, np.exp(units[:, 0]) * np.cos(2 * units[:, 1]), degree=degree)
    x = np.float32(generator.uniform(table.min(axis=0), table.max(axis=0), (10**4, columns)))
    outside, lengths = np.float32([[1e30] * columns, [1e9] * columns, [np.nan] * columns]), []
    for tolerance in (None, 0.02):
        source = surface.export("c", number="float32", tolerance=tolerance)
        results, held = np.split(devices.run(source, np.r_[x, outside], tmp_path), [-3])
        error = np.abs(results - surface(x.astype(float))).max()
        assert error <= devices.stated_error(source) <= (tolerance or 1e-5)
        assert held[0] == held[1] and np.isnan(held[2])
        lengths.append(len(source))
    assert lengths[1] < lengths[0]
    for options, message in [
        ({"number": "int32"}, "is for a curve in one input"),
        ({"number": "float32", "tolerance": 1e-9}, "cannot be met in float"),
        ({"tolerance": 0.1}, "shortens a surface only with"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            surface.export("c", **options)


def test_the_command_gives_the_same_text(tmp_path):
    model, output = tmp_path / "model.json", tmp_path / "curve.c"
    curve("doses").save(model)
    options = ["--language", "c", "--number", "int32", "--scale", "1000", "--output", str(output)]
    assert main(["export", str(model), *options]) == 0
    assert output.read_text() == curve("doses").export("c", number="int32", scale=1000)
