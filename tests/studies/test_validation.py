import numpy as np
import pytest

import polytame as pt
from polytame.studies import cross_validation


def sample(rows):
    rng = np.random.default_rng(rows)
    x = rng.uniform(100, 110, rows)
    return x, 50 + np.sin(x) + rng.normal(0, 0.1, rows)


@pytest.mark.parametrize("kind", [pt.Ridge, pt.Difference, pt.Roughness])
@pytest.mark.parametrize("rows", [9, 43, 3000])
def test_equals_refitting_without_each_fold(kind, rows):
    (x, y), alphas, folds = sample(rows), [1e-3, 2.0, 0, None], min(rows, 10)
    fold_of, expected = np.random.default_rng(3).permutation(rows) % folds, []
    common = {"degree": 5, "basis": "bernstein", "domain": (x.min(), x.max())}
    for options in [*(common | {"penalty": kind(alpha=alpha)} for alpha in alphas), {}]:
        misses = np.empty(rows)
        for held in (fold_of == k for k in range(folds)):
            misses[held] = pt.fit(x[~held], y[~held], **options)(x[held]) - y[held]
        expected.append(np.mean(misses**2))
    study = cross_validation(x, y, 5, ["bernstein", "automatic"], alphas, penalty=kind(), seed=3)
    np.testing.assert_allclose(study.table["error"], expected, rtol=1e-7)


def test_dates_and_the_origin_of_y_do_not_matter():
    days, y = np.arange(40), sample(40)[1]
    plain = cross_validation(days, y, alphas=[1e-4, 1]).table["error"]
    moved = cross_validation(np.datetime64("2026-01-01") + days, y + 1e6, alphas=[1e-4, 1])
    np.testing.assert_allclose(moved.table["error"], plain, rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "alphas", "message"),
    [
        ([1, 1, 1, 1], 1, "does not vary"),
        ([1, 1, 1, 2], 1, "held out"),
        ([1, 2, 3, 4], 0, "only 3"),
    ],
)
def test_too_few_distinct_x(x, alphas, message):
    with pytest.raises(pt.InputError, match=message):
        cross_validation(x, [1, 2, 3, 5], 3, alphas=alphas)
