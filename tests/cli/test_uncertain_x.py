"""`--sigma-x`, covariance files and standard uncertainties on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import polytame as pt

X, Y = np.array([1.0, 2.1, 2.9, 4.2, 5.0]), np.array([3.1, 5.0, 7.0, 9.2, 11.1])
U = np.array([0.1, 0.0, 0.05, 0.1, 0.2])
MATRIX = np.diag([0.01, 0.02, 0.03, 0.04, 0.05]) + 0.0125


@pytest.fixture(autouse=True)
def table(command):
    pd.DataFrame({"x": X, "y": Y, "u": U, "lot": list("ababa")}).to_csv("rows.csv", index=False)
    np.savetxt("v.csv", MATRIX, delimiter=",")


def test_fit_predict_and_invert(answer, command):
    report = answer("fit rows.csv --degree 1 --sigma 0.1 --sigma-x u --save m.json")
    fit = pt.fit(X, Y, 1, sigma=0.1, sigma_x=U)
    assert_allclose(report["standard_errors"], fit.standard_errors())
    found = answer("predict m.json rows.csv --sigma-x u --band confidence")
    assert_allclose(found["standard_error"], fit.standard_error(X, U))
    assert_allclose(found["upper"], fit.band(X, sigma_x=U).upper)
    assert_allclose(
        answer("predict m.json 3 --standard-error")["standard_error"], fit.standard_error(3)
    )
    header, row = command("invert m.json 8 --sigma 0.2 --standard-error")[1].split()
    assert header == "y,x,lower,upper,status,standard_error"
    assert float(row.split(",")[-1]) == pytest.approx(fit.inverse(8, sigma=0.2).standard_error)


WRITERS = {
    "plain": lambda path: np.savetxt(path, MATRIX),
    "pandas": lambda path: pd.DataFrame(MATRIX).to_csv(path),
    "pandas, no index": lambda path: pd.DataFrame(MATRIX).to_csv(path, index=False),
    "named": lambda path: pd.DataFrame(MATRIX, list("abcde"), list("abcde")).to_csv(path),
    "decimal commas": lambda path: pd.DataFrame(MATRIX).to_csv(path, sep=";", decimal=","),
    "lower triangle": lambda path: Path(path).write_text(
        "# V\n" + "\n".join(",".join(map(str, row[: k + 1])) for k, row in enumerate(MATRIX))
    ),
    "upper triangle": lambda path: (
        pd.DataFrame(np.triu(MATRIX)).replace(0, np.nan).to_csv(path, sep="\t")
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_matrix_as_people_save_it(answer, kind):
    WRITERS[kind]("matrix.txt")
    report = answer("fit rows.csv --degree 1 --covariance-y matrix.txt --covariance-x v.csv")
    fit = pt.fit(X, Y, 1, noise=pt.Covariance(MATRIX), sigma_x=pt.Covariance(MATRIX))
    assert_allclose(report["standard_errors"], fit.standard_errors())


def test_a_matrix_follows_the_rows_that_are_used(answer):
    def expected(rows):
        matrix = pt.Covariance(MATRIX[rows][:, rows])
        return pt.fit(X[rows], Y[rows], 1, noise=matrix).standard_errors()

    groups = answer("fit rows.csv --degree 1 --covariance-y v.csv --by lot")["groups"]
    assert_allclose(groups[0]["standard_errors"], expected([0, 2, 4]))
    Path("rows.csv").write_text(Path("rows.csv").read_text().replace("7.0", ""))
    report = answer("fit rows.csv --degree 1 --covariance-y v.csv")
    assert_allclose(report["standard_errors"], expected([0, 1, 3, 4]))


def test_dates_take_a_duration(answer):
    rows = "t,y\n" + "".join(f"2026-01-0{k + 1},{y}\n" for k, y in enumerate(Y))
    report = answer("fit - --degree 1 --sigma 0.1 --sigma-x 06:00:00", rows)
    fit = pt.fit(range(5), Y, 1, sigma=0.1, sigma_x=0.25)
    assert_allclose(report["standard_errors"], fit.standard_errors())


def test_refusals(refusal):
    uneven = MATRIX.copy()
    uneven[1, 3] = 0.001
    np.savetxt("uneven.csv", uneven)
    np.savetxt("small.csv", MATRIX[1:, 1:])
    Path("slip.csv").write_text("1,0\n0,1x\n")
    negative = "x,y,u\n1,2,0.1\n2,3,-0.1\n3,5,0.1\n"
    for line, message in {
        "rows.csv --covariance-y uneven.csv": "not symmetric: it has 0.001 at row 2, column 4",
        "rows.csv --covariance-x small.csv": "4 by 4, but the table has 5 rows",
        "rows.csv --covariance-x slip.csv": "'1x'",
        "- --sigma-x u": "--sigma-x cannot be negative, but line 3 is -0.1",
        "rows.csv --sigma-x v": "--sigma-x COLUMN",
        "rows.csv --covariance-y v.csv --sigma 1": "--sigma cannot be used with --covariance-y",
        "rows.csv --covariance-y v.csv --save v.csv": "would replace the file of --covariance-y",
        "rows.csv --sigma-x u --stream": "--sigma-x cannot be used with --stream",
        "rows.csv --x x --x u --y y --sigma-x 1": "--sigma-x cannot be used",
    }.items():
        assert message in refusal(f"fit {line}", negative)


@pytest.mark.parametrize("option", ["--sigma-x", "--sigma"])
def test_a_percentage_is_not_taken_for_a_standard_deviation(refusal, option):
    assert f"{option} '1%' is ambiguous" in refusal(f"fit rows.csv --degree 1 {option} 1%")


def test_the_report_says_that_replicates_do_not_share_their_error_in_x(command):
    assert "replicate" not in command("fit rows.csv --degree 1 --sigma-x u")[1]
    np.savetxt("twice.csv", np.c_[np.tile(X, 2), np.r_[Y, Y + 0.1]], delimiter=",")
    assert "its own error in x" in command("fit twice.csv --degree 1 --sigma-x 0.1")[1]
    assert "its own error in x" not in command("fit twice.csv --degree 1")[1]
