"""Long integers, nanoseconds, Arrow dictionaries, masks, indexes and units, at every door."""

import json
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pint
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polytame as pt

K = np.arange(10)
Y = (K - 4.0) ** 2
EPOCH = 1_700_000_000_000_000_001
LONG = [EPOCH + k for k in range(10)]
NULLABLE = [
    list,
    pl.Series,
    pa.array,
    lambda x: pl.Series(x, dtype=pl.Int128),
    lambda x: pa.chunked_array([x[:3], x[3:]]),
    lambda x: pa.array(x).dictionary_encode(),
    lambda x: pd.Series(x, dtype="Int64"),
    lambda x: pd.Series(x, dtype="UInt64"),
    lambda x: pd.Series(x, dtype="int64[pyarrow]"),
    lambda x: [np.nan if value is None else value for value in x],
]


def in_batches(x, y, degree, **options):
    return pt.fit_batches([(x[5:], y[5:]), (x[:5], y[:5])], degree, **options)


def on_dask(x, y, degree, **options):
    return pt.fit(x, da.from_array(np.asarray(y), 4), degree, **options)


FITTERS = [
    pt.fit,
    in_batches,
    on_dask,
    lambda x, y, degree, **options: pt.fit(x, y, degree, exact=True, **options),
    lambda x, y, degree, **options: pt.fit_many(x, np.c_[y, y], degree, **options)[1],
    lambda x, y, degree, **options: pt.fit_many(x, np.c_[y], degree, exact=True, **options)[0],
]


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("origin", [EPOCH, -EPOCH, 2**53 - 3, 2**63 - 5, 2**64 - 10, 10**30 + 1])
@pytest.mark.parametrize("with_domain", [False, True])
def test_long_integers_count_from_their_least(fitter, origin, with_domain):
    x = [origin + k for k in range(10)]
    fit = fitter(x, Y, 2, domain=(x[0], x[-1]) if with_domain else None)
    assert fit.axis.origin == origin
    assert_allclose(fit.coefficients().astype(float), [16, -8, 1], atol=1e-12)
    assert_allclose(fit(x), Y, atol=1e-12)
    assert fit(origin + 7) == pytest.approx(9)


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("holder", NULLABLE)
def test_long_integers_beside_a_null(fitter, holder):
    x, y = holder([*LONG, None]), np.append(Y, 99)
    fit = fitter(x, y, 2, missing="drop")
    assert_allclose(fit(x), [*Y, np.nan], atol=1e-12)
    with pytest.raises(pt.InputError, match="x is NaN in row"):
        fitter(x, y, 2)


def test_long_integers_in_a_dask_frame_and_under_a_mask():
    frame = dd.from_pandas(pd.DataFrame({"x": pd.array([*LONG, None]), "y": [*Y, 0]}), 3)
    assert_allclose(pt.fit(frame.x, frame.y, 2, missing="drop")(LONG), Y, atol=1e-12)
    masked = np.ma.masked_equal([0, *LONG], 0)
    assert_allclose(pt.fit(masked, [7, *Y], 2)(masked)[1:], Y, atol=1e-12)


def test_long_integers_in_every_option(tmp_path):
    noisy = 2.0 * K + 0.01 * (-1) ** K
    fit, near_zero = (
        pt.fit(
            start + K,
            noisy,
            2,
            domain=(start - 1, start + 11),
            constraints=[pt.Through(start + 3, 6), pt.Shape("increasing", (start + 1, start + 8))],
        )
        for start in (EPOCH, 0)
    )
    assert_allclose(fit.band(LONG), near_zero.band(K))
    found = fit.inverse([14, 2, np.nan], within=(EPOCH, EPOCH + 9), unsolved="mark")
    assert found.x[:2].tolist() == [EPOCH + 7, EPOCH + 1] and np.isnan(found.x[2])
    assert fit.inverse(14).x == EPOCH + 7
    assert fit(float(EPOCH)) == pytest.approx(near_zero(-1))
    assert f"u = x - {EPOCH}" in str(fit.summary())
    assert f"Through({EPOCH + 3}, 6)" in str(fit.summary())
    fit.plot(LONG, noisy, path=tmp_path / "curve.png")
    assert_allclose(pt.stepwise(LONG, Y, 2)(LONG), Y, atol=1e-12)


def test_what_needs_x_itself_is_not_given_a_shifted_one():
    with pytest.raises(pt.InputError, match="would round"):
        pt.fit(LONG, Y, terms=[1])
    with pytest.raises(pt.InputError, match="would round"):
        pt.stepwise(LONG, Y, functions=[np.log])
    wide = 10**17 * (K + 1)
    assert_allclose(pt.fit(wide, 1 + 3e-17 * wide, 1).coefficients(), [1, 3e-17])


def test_decimal_text_is_counted_from_an_origin_too():
    fit = pt.fit(list(map(str, LONG)), Y, 2, exact=True)
    assert fit.coefficients().tolist() == [Fraction(16), Fraction(-8), Fraction(1)]


NANOSECONDS = np.datetime64("2024-03-01T12:00:00.987654321") + K


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("x", [EPOCH + K, NANOSECONDS])
def test_a_far_row_that_is_left_out_costs_no_digits(fitter, x):
    fit = fitter(np.append(np.zeros(1, x.dtype), x), [np.nan, *Y], 2, missing="drop")
    assert_allclose(fit(x), Y, atol=1e-12)


@pytest.mark.parametrize("x", [LONG, NANOSECONDS, K])
def test_a_file_holds_its_origin_as_text(tmp_path, x):
    fit, path = pt.fit(x, Y, 2), tmp_path / "model.json"
    fit.save(path)
    (own,) = json.loads(path.read_text())["model"]["function"]["inputs"]
    assert own["axis"]["origin"] == str(fit.axis.origin)
    assert pt.load(path).axis == fit.axis
    assert_array_equal(pt.load(path)(x), fit(x))


@pytest.mark.parametrize("fitter", FITTERS)
@pytest.mark.parametrize("holder", [np.array, pd.Series])
def test_nanoseconds_keep_their_digits(fitter, holder):
    fit = fitter(holder(NANOSECONDS), 2.0 * K, 1)
    assert_allclose(fit(NANOSECONDS), 2 * K, atol=1e-12)
    assert fit("2024-03-01T13:00:00.987654324+01:00") == pytest.approx(6)
    assert fit.inverse(6).x == NANOSECONDS[3]
    assert fit.summary().x_range.endswith("00.987654330")


@pytest.mark.parametrize("fitter", FITTERS[:4])
@pytest.mark.parametrize(
    "holder",
    [
        lambda x: x,
        lambda x: pa.chunked_array([x]),
        lambda x: pd.Series(pd.arrays.ArrowExtensionArray(x)),
    ],
)
def test_a_null_in_a_dictionary_is_missing(fitter, holder):
    x = holder(pa.array([*K.tolist(), None]).dictionary_encode())
    assert_allclose(fitter(x, [*Y, 99], 2, missing="drop")(x), [*Y, np.nan], atol=1e-12)


@pytest.mark.parametrize("exact", [False, True])
def test_many_curves_from_masked_rows_and_arrow_tables(exact):
    rows = [np.ma.masked_equal([1.0 + 2 * k, -999 if k == 2 else k], -999) for k in range(5)]
    cells = [list(row) for row in rows]
    gappy = pa.array([0, 1, None, 3, 4]).dictionary_encode()
    table = pa.table({"a": [1, 3, 5, 7, 9], "b": gappy})
    for given in (rows, cells, table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        fits = pt.fit_many(range(5), given, 1, exact=exact, missing="drop")
        assert_allclose(fits.coefficients(), [[1, 0], [2, 1]], atol=1e-12)
    assert pt.fit_many(range(5), table, 1, missing="drop")[1].names[1] == "b"


def test_indexes_in_different_orders_are_refused():
    x, y = pd.Series(K + 1.0), pd.Series(2.0 * K + 1)
    back, fit = y[::-1], pt.fit(x, y + K % 2, 1)
    for call in [
        lambda: pt.fit(x, back),
        lambda: pt.fit(x, y, weights=back),
        lambda: pt.fit(K, y, 1, sigma=back, exact=True),
        lambda: pt.fit(dd.from_pandas(x, 2), back, 1),
        lambda: pt.fit_many(x, back.to_frame(), 1),
        lambda: pt.fit_batches([(x, back)], 1),
        lambda: pt.stepwise(x, back, 1),
        lambda: pt.stepwise(x, back, 1, digits=30),
        lambda: fit.band(x, "prediction", sigma=back),
        lambda: fit.inverse(y, sigma=back),
    ]:
        with pytest.raises(pt.InputError, match="different orders"):
            call()
    assert_allclose(pt.fit(x[:-1], y[1:], 1).coefficients(), [1, 2])  # a lag is not a shuffle


class ArrayWithUnit(np.ndarray):
    unit = "cm"


@pytest.mark.parametrize(
    "in_cm", [lambda v: pint.Quantity(v, "cm"), lambda v: np.asarray(v).view(ArrayWithUnit)]
)
def test_quantities_are_refused(in_cm):
    many, one, fit = in_cm(K + 1.0), in_cm(3.0), pt.fit(K, 2 * K + K % 2, 1)
    for call in [
        *(lambda fitter=fitter: fitter(many, Y, 1) for fitter in FITTERS),
        lambda: pt.fit(K, many),
        lambda: pt.fit([one] * 10, Y),
        lambda: pt.fit(K, Y, sigma=one),
        lambda: pt.fit(K, Y, domain=(0, one)),
        lambda: pt.fit(K, Y, bounds=(0, one)),
        lambda: pt.fit(K, Y, constraints=[pt.Through(one, 0)]),
        lambda: pt.fit_many(K, [in_cm([1.0, 2.0])] * 10, 1),
        lambda: pt.stepwise(many, Y, 1, digits=30),
        lambda: fit(one),
        lambda: fit.polynomial(many),
        lambda: fit.band(many),
        lambda: fit.inverse(one),
    ]:
        with pytest.raises(pt.InputError, match="is a quantity in"):
            call()
