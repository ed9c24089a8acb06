import numpy as np
import pandas as pd
import pytest

import polytame as pt
from polytame.models.curve.request import checked_request
from polytame.rows.checks import checked_rows

X = np.linspace(1, 9, 41)
Y = np.sin(X)
DAYS = np.datetime64("2024-01-01") + np.arange(41)


def breakpoints(pieces, x=X, **options):
    rows = checked_rows(x, Y, log_x=options.get("log_x", False))
    return checked_request(pieces=pieces, **options).placed_on(rows).model.breakpoints


@pytest.mark.parametrize("kind", [list, tuple, set, np.array, pd.Series])
def test_breakpoints_are_sorted_and_the_ends_dropped(kind):
    assert breakpoints(kind([7, 1, 2.5, 9])) == (2.5, 7.0)


def test_words_and_counts():
    assert breakpoints("auto") is None
    assert breakpoints(1) == breakpoints([]) == breakpoints(None, degree=3) == ()
    assert breakpoints("auto", shape="convex", shape_method="coefficients") == ()
    assert breakpoints("auto", constraints=[pt.CoefficientBounds(0, 1)]) == ()


def test_breakpoints_are_in_the_users_x():
    assert breakpoints([2, 4], log_x=True) == (np.log(2), np.log(4))
    assert breakpoints(["2024-01-11", "2024-01-21T12"], DAYS) == (10.0, 20.5)
    assert breakpoints(pd.Series(DAYS[[5]]), DAYS) == (5.0,)
    assert breakpoints([2**60 + 7], 2**60 + np.arange(41)) == (7.0,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pieces": 3}, "single breakpoint in a list"),
        ({"pieces": True}, "list of breakpoints"),
        ({"pieces": "many"}, '"auto", 1 or a list'),
        ({"pieces": [[2, 3]]}, "flat list"),
        ({"pieces": [2, np.nan]}, "missing or infinite"),
        ({"pieces": [2, 12]}, "at 12, outside the domain, 1 to 9"),
        ({"pieces": [2, 3, 2]}, "breakpoint 2 twice"),
        ({"pieces": [0], "log_x": True}, "log scale cannot have 0"),
        ({"pieces": DAYS[:2]}, "pieces holds dates"),
        ({"pieces": range(10**9)}, "the limit is 10,000"),
        ({"pieces": "auto", "degree": 3}, "list the breakpoints"),
        ({"pieces": [3], "degree": 21}, "limit of 20 for a spline"),
        ({"pieces": [3], "degree": "select"}, 'degree="select" is for one polynomial'),
        ({"pieces": [3], "terms": [0, 2]}, "terms is for one polynomial"),
        ({"pieces": [3], "penalty": pt.Ridge()}, "penalty is for one polynomial"),
        ({"pieces": [3], "degree": 2, "loss": "minimax"}, "is for one polynomial"),
        ({"pieces": [3], "degree": 2, "exact": True}, "no pieces"),
        ({"pieces": [3], "shape": "convex", "shape_method": "coefficients"}, "one polynomial"),
        ({"pieces": [3], "constraints": [pt.CoefficientBounds(0)]}, "CoefficientBounds is for"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(X, Y, **options)
