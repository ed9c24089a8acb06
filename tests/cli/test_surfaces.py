from pathlib import Path

import pytest

FIT = "fit s.csv --surface --x a --x b --y v"


@pytest.fixture(autouse=True)
def table(command):
    rows = [f"{a},{b},{1 + 2 * a + a * b * b},{2 * a}" for a in range(5) for b in range(4)]
    Path("s.csv").write_text("\n".join(["a,b,v,twice", *rows, "9,,9,9"]))


@pytest.mark.parametrize("options", ["--degree 3", "--degree select", "--degree 3,3 --stream"])
def test_a_surface_is_fitted_saved_and_applied(answer, command, options):
    report = answer(f"{FIT} {options} --save m.json")
    assert report["formula"] == ["v = 1.0 + 2.0*a + 1.0*a*b^2"]
    assert (report["rows_used"], report["rows_dropped"]) == (20, 1)
    assert answer("predict m.json 1 2 3 -1")["predictions"] == pytest.approx([7, 10])
    status, out, _ = command("predict m.json - --band confidence", "b,a\n2,1\n,1\n")
    header, first, second = out.splitlines()
    assert (status, header, second) == (0, "a,b,v,lower,upper", "1.0,,,,")
    assert list(map(float, first.split(","))) == pytest.approx([1, 2, 7, 7, 7])
    exec(command("export m.json --language python --name f")[1], names := {})
    assert names["f"](1, 2) == pytest.approx(7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{FIT} --degree 4", "Use --degree 4,3"),
        (f"{FIT} --x twice --degree 1", "'a' and 'twice' are collinear"),
        (f"{FIT} --log-x", "--log-x cannot be used with --surface"),
        (f"{FIT} --x a", "named twice"),
        ("fit s.csv --surface", "--x a --x b --y t"),
        ("fit s.csv --degree 2,3", "only with --surface"),
    ],
)
def test_refusals(refusal, line, message):
    assert message in refusal(line)
