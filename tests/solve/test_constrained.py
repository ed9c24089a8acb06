import cvxpy as cp
import numpy as np
import pytest
from numpy.polynomial import chebyshev
from numpy.testing import assert_allclose
from random_problems import random_problem

import polytame as pt

SIGNS = {"increasing": (1, 1), "decreasing": (1, -1), "convex": (2, 1), "concave": (2, -1)}
BASES = ["power", "chebyshev", "legendre", "bernstein"]


@pytest.fixture
def data(rng):
    x = np.r_[-1, rng.uniform(-1, 1, 118), 1]
    return x, np.tanh(6 * x) + 0.4 * np.sin(7 * x) + 0.1 * rng.normal(size=120)


def non_negative(series, low=-1, high=1):
    """Markov–Lukács: the Chebyshev series is a weighted sum of two sums of squares."""
    degree = series.size - 1
    u = chebyshev.chebpts1(degree + 1)
    values = 0
    for weight, rest in (
        [(1 + u, degree - 1), (1 - u, degree - 1)]
        if degree % 2
        else [(u**0, degree), (1 - u**2, degree - 2)]
    ):
        if rest >= 0:
            rows = chebyshev.chebvander(u, rest // 2)
            gram = cp.Variable((rest // 2 + 1,) * 2, PSD=True)
            values += cp.multiply(weight, cp.sum(cp.multiply(rows @ gram, rows), axis=1))
    return chebyshev.chebvander(low + (high - low) * (u + 1) / 2, degree) @ series == values


def has_shape(series, kind, on=(-1, 1)):
    order, sign = SIGNS[kind]
    return non_negative(sign * chebyshev.chebder(np.eye(series.size), order) @ series, *on)


def least(objective, constraints):
    tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)
    return cp.Problem(cp.Minimize(objective), constraints).solve("CLARABEL", **tolerances)


def squares(fit, x, y):
    assert fit.certify()
    return np.sum((y - fit(x)) ** 2)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
class TestAgainstTheSemidefiniteProgramme:
    @pytest.mark.parametrize("degree", [2, 3, 6, 11, 20, 31])
    @pytest.mark.parametrize("shape", SIGNS)
    def test_shapes(self, degree, shape, data):
        (x, y), c = data, cp.Variable(degree + 1)
        misfit = cp.sum_squares(chebyshev.chebvander(x, degree) @ c - y)
        expected = least(misfit, [has_shape(c, shape)])
        assert squares(pt.fit(x, y, degree, shape=shape), x, y) == pytest.approx(expected, rel=1e-6)

    @pytest.mark.parametrize("degree", [8, 13])
    def test_everything_at_once(self, degree, data):
        (x, y), c, one = data, cp.Variable(degree + 1), np.eye(degree + 1)[0]
        slope = chebyshev.chebval(0.5, chebyshev.chebder(np.eye(degree + 1)))
        expected = least(
            cp.sum_squares(chebyshev.chebvander(x, degree) @ c - y),
            [
                has_shape(c, "increasing", (-1, 0.2)),
                has_shape(c, "decreasing", (0.2, 1)),
                has_shape(c, "concave", (0, 0.4)),
                non_negative(c + 0.9 * one),
                chebyshev.chebvander(-1, degree) @ c == -0.9,
                slope @ c == -0.3,
            ],
        )
        constraints = [
            pt.Shape("increasing", on=(None, 0.2)),
            pt.Shape("decreasing", on=(0.2, 5)),
            pt.Shape("concave", on=(0, 0.4)),
            pt.Through(-1, -0.9),
            pt.Through(0.5, -0.3, derivative=1),
        ]
        fit = pt.fit(x, y, degree, bounds=(-0.9, None), constraints=constraints)
        assert squares(fit, x, y) == pytest.approx(expected, rel=1e-6)
        assert_allclose([fit(-1), fit.polynomial.derivative()(0.5)], [-0.9, -0.3], atol=1e-9)

    @pytest.mark.parametrize("basis", BASES)
    def test_a_penalty_weights_and_coefficient_bounds(self, basis, data):
        (x, y), a = data, cp.Variable(10)
        weights, matrix = 2 + x, pt.vander(x, 9, basis)
        to_chebyshev = np.linalg.lstsq(chebyshev.chebvander(x, 9), matrix)[0]
        objective = weights @ cp.square(matrix @ a - y) + 0.01 * cp.sum_squares(cp.diff(a))
        expected = least(objective, [has_shape(to_chebyshev @ a, "increasing"), cp.abs(a) <= 0.9])
        options = {"basis": basis, "penalty": pt.Difference(1, 0.01), "weights": weights}
        bounded = [pt.CoefficientBounds(-0.9, 0.9)]
        fit = pt.fit(x, y, 9, shape="increasing", constraints=bounded, **options)
        a.value = fit.coefficients(basis)
        assert fit.certify()
        assert np.abs(a.value).max() <= 0.9
        assert objective.value == pytest.approx(expected, rel=1e-6)

    @pytest.mark.parametrize("degree", [5, 20, 45])
    @pytest.mark.parametrize("shape", ["increasing", "concave"])
    def test_coefficient_signs(self, degree, shape, data):
        (x, y), a, (order, sign) = data, cp.Variable(degree + 1), SIGNS[shape]
        misfit = cp.sum_squares(pt.vander(x, degree, "bernstein") @ a - y)
        expected = least(misfit, [sign * cp.diff(a, order) >= 0, a <= 1])
        fit = pt.fit(x, y, degree, shape=shape, bounds=(None, 1), shape_method="coefficients")
        assert squares(fit, x, y) == pytest.approx(expected, rel=1e-6)
        assert (sign * np.diff(fit.coefficients("bernstein"), order) >= 0).all()


@pytest.mark.filterwarnings("ignore:.*do not determine")
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"shape_method": "coefficients"},
        {"penalty": pt.Ridge()},
        {"penalty": pt.Roughness()},
        {"degree": None},
        {"degree": "select"},
        {"degree": None, "shape_method": "coefficients"},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:The rows show detail")
def test_random_problems_are_solved_and_proved(changes):
    for seed in range(30 if changes else 150):
        x, y, options = random_problem(seed, most_rows=3000)
        fit = pt.fit(x, y, **options | changes)
        assert fit.certify(), seed
        assert fit.polynomial.certify(options.get("shape"), options.get("bounds")), seed


def test_a_flat_point_is_recovered():
    x = np.linspace(0, 1, 50)
    fit = pt.fit(x, (x - 0.3) ** 3, degree=3, shape="increasing")
    assert_allclose(fit.coefficients(), [-0.027, 0.27, -0.9, 1], atol=1e-10)


@pytest.mark.parametrize("degree", [1, 4, 9, 16])
def test_random_increasing_polynomials_are_recovered(degree, rng):
    x = np.linspace(3, 8, 80)
    y = pt.random_polynomial("increasing", degree, (3, 8), seed=rng)(x)
    assert_allclose(pt.fit(x, y, degree, shape="increasing")(x), y, atol=1e-9 * np.ptp(y))


@pytest.mark.parametrize("degree", [1, 7, 30, "select", None])
def test_wrong_way_data_give_the_mean(degree):
    x = np.linspace(0, 1, 50)
    fit = pt.fit(x, 1 - x, degree, shape="increasing", weights=np.full(50, 1e8))
    assert_allclose(fit(np.linspace(-9, 9, 50)), 0.5, atol=1e-9)


@pytest.mark.parametrize("degree", [3, 12, "select", None])
def test_shapes_and_bounds_hold_at_once_and_beyond_the_data(degree, tmp_path):
    x = np.arange(1, 21)
    fit = pt.fit(x, np.maximum(x - 5, 0), degree, shape=("increasing", "concave"), bounds=(0, None))
    fit.save(tmp_path / "model.json")
    loaded = pt.load(tmp_path / "model.json")
    assert len(loaded.certify().claims) == 3
    assert loaded.certify()
    values = loaded(np.linspace(-100, 100, 999))
    assert values.min() == 0
    assert (np.diff(values) >= 0).all()


@pytest.mark.parametrize("degree", [9, "select", None])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_scale_does_not_matter(degree, unit, data):
    def fitted(x_unit, y_unit, weight):
        x, y = data[0] * x_unit, data[1] * y_unit
        slope = pt.Through(0, 3 * y_unit / x_unit, derivative=1)
        options = {"bounds": (None, y_unit), "constraints": [slope], "weights": weight}
        return pt.fit(x, y, degree, shape="increasing", **options)(x) / y_unit

    for units in [(unit, 1, 1), (1, unit, 1), (1, 1, unit), (unit, 1 / unit, unit)]:
        assert_allclose(fitted(*units), fitted(1, 1, 1), atol=1e-6)


def test_a_point_widens_the_domain_and_removes_uncertainty():
    x, y = np.array([1.0, 2, 3, 4]), np.array([2.1, 3.9, 6.2, 7.9])
    fit, same = pt.fit(x, y, 1, constraints=[pt.Through(0, 0)]), pt.fit(x, y, terms=[1])
    assert fit.domain == (0, 4)
    assert_allclose(fit.coefficients(), same.coefficients(), atol=1e-13)
    assert_allclose(fit.standard_errors(), same.standard_errors(), atol=1e-13)


@pytest.mark.parametrize("degree", [None, "select", 3])
def test_points_may_outnumber_the_rows(degree):
    points = [pt.Through(0.25, 3), pt.Through(0.5, -1), pt.Through(0.75, 2)]
    fit = pt.fit([0, 1], [0, 1], degree, constraints=points)
    assert_allclose(fit([0.25, 0.5, 0.75]), [3, -1, 2], atol=1e-8)


def test_constraints_take_dates():
    days = np.datetime64("2024-01-01") + np.arange(9)
    constraints = [pt.Through(days[0], 1), pt.Shape("decreasing", on=("2024-01-05", None))]
    fit = pt.fit(days, np.arange(9), 3, constraints=constraints)
    assert fit(days[0]) == pytest.approx(1)
    assert (np.diff(fit(days[4:])) <= 0).all()


def test_terms_with_a_shape():
    x = np.linspace(0, 1, 30)
    fit = pt.fit(x, x**2 - 0.3 * x, terms=[1, 2], shape="increasing")
    assert_allclose(fit.coefficients(), [0, 0, 1 - 0.3 * np.sum(x**3) / np.sum(x**4)], atol=1e-9)


@pytest.mark.parametrize("degree", [2, 25, None, "select"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": ("increasing", "decreasing")}, "increasing and decreasing contradict"),
        ({"bounds": (1, 0)}, "contradicts itself"),
        (
            {
                "shape": "increasing",
                "bounds": (-9, 9),
                "constraints": [pt.Through(0, 1), pt.Through(1, 0)],
            },
            r"constraints: increasing and Through\(0, 1\) and Through\(1, 0\)\.",
        ),
        (
            {"shape": "convex", "bounds": (0, 1), "constraints": [pt.Through(0, 2)]},
            r"constraints: bounds\(0, 1\) and Through\(0, 2\)\.",
        ),
        ({"constraints": [pt.Through(0, 1), pt.Through(0, 1.001)]}, "contradictory"),
        ({"bounds": (2, 3), "constraints": [pt.CoefficientBounds(0, 1)]}, "contradictory"),
        ({"constraints": [pt.Shape("convex", on=(5, 6))]}, "outside the domain"),
        ({"shape": "rising"}, "increasing, decreasing"),
    ],
)
def test_contradictions_are_named(degree, options, message, data):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(*data, degree, **options)


def test_too_few_rows_for_the_degree_is_flagged():
    with pytest.warns(pt.PolytameWarning, match="3 distinct x values do not determine"):
        fit = pt.fit([0, 1, 2], [0, 1, 5], degree=9, shape="increasing")
    assert_allclose(fit([0, 1, 2]), [0, 1, 5], atol=1e-8)


@pytest.mark.parametrize("weight", [1e16, 1e20, 1e24])
@pytest.mark.parametrize("heavy", [[30], [0, 119]])
def test_heavy_rows_act_as_points_and_the_rest_still_count(data, weight, heavy):
    x, y = data
    weights = np.ones(x.size)
    weights[heavy] = weight
    points = [pt.Through(x[row], y[row]) for row in heavy]
    weighted = pt.fit(x, y, degree=7, shape="increasing", weights=weights)
    pinned = pt.fit(x, y, degree=7, shape="increasing", constraints=points)
    assert_allclose(weighted(x), pinned(x), atol=1e-4)
