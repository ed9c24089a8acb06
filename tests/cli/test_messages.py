"""Messages name options and lines, never keyword arguments or array indices."""

import ast
import importlib
import re
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

import polytame as pt
from polytame import cli
from polytame.cli.messages import worded
from polytame.cli.parser import Parser
from polytame.errors import Message, Option, RowIndex

PACKAGE = Path(pt.__file__).parent
EXEMPT = ("errors.py", "sklearn")  # the first spells the phrases, and no command uses the second
# The reprs of Polynomial and Through, and an option whose value holds an equals sign.
ALLOWED = ("Polynomial([", ", derivative=", "--shape {}={}", "pandas.Categorical(")
INDEX = re.compile(r"counting from|\b(row|position|batch|partition) \{", re.IGNORECASE)
ROWS = "x,y,w\n1,1,1\n2,4,2\n\n3,9,-1\n4,16.5,1\n"


def option_names():
    for name in cli.COMMANDS:
        parser = Parser(name)
        importlib.import_module(f"polytame.cli.commands.{name}").add_arguments(parser)
        yield from (action.dest for action in parser._actions if action.option_strings)


def texts_in(node):
    """Each string but docstrings, with {} for the fields of an f-string."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.JoinedStr):
        yield "".join(v.value if isinstance(v, ast.Constant) else "{}" for v in node.values)
        if re.search(r"\b(Option|Message|RowIndex)\(", ast.unparse(node)):
            yield "{}= is a phrase, flattened by an f-string"
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def test_no_text_in_the_source_spells_out_a_keyword_or_an_index():
    names = set(option_names())
    assert {"degree", "log_x", "date_order", "unsolved", "tolerance", "folds"} <= names
    joined = "|".join(name for name in names if "_" in name)
    keyword = re.compile(rf"(?<![\w-])({'|'.join(names)}|\{{\}})=| ({joined})\b")
    found = [
        f"{place}: {text}"
        for path in PACKAGE.rglob("*.py")
        if (place := path.relative_to(PACKAGE)).parts[0] not in EXEMPT
        for text in texts_in(ast.parse(path.read_text(encoding="utf-8")))
        if keyword.search(text) or INDEX.search(text)
        if not any(allowed in text for allowed in ALLOWED)
    ]
    assert not found


@pytest.mark.parametrize(
    ("line", "rows", "expected"),
    [
        ("fit - --degree 7", ROWS, "--degree 7 needs 8 distinct x values, but there are 4. Use --"),
        ("fit - --terms 0,5 --degree 2", ROWS, "--terms 0,5 goes past --degree 2."),
        ("fit - --bounds 2 1", ROWS, "--bounds 2 1 contradicts"),
        ("fit - --loss l1", ROWS, "--loss must be one of squared, huber, minimax, not 'l1'."),
        ("fit - --exact", ROWS, "--exact is for plain least squares. Give a degree, --degree sel"),
        ("fit - --digits 3", ROWS, "--digits is for fits made with --exact. This"),
        ("fit - --log-x", "x,y\n1,1\n2,\n-3,3\n", "it is -3 in line 4. Leave"),
        ("fit - --skip a", ROWS, 'Write as in --skip "1-3,17".'),
        ("fit - --x a --x b --y y", "a,a,b,y\n1,2,3,4\n", "Use --x 1 or --x 2."),
        ("fit -", "x,y\n01/02/26,1\n02/03/26,2\n", "Use --date-order dmy for day first"),
        ("predict m 1 --band confidence --sigma 1", "", "Add --band prediction."),
        ("predict m 1 --band prediction", "", "Give its weight with --weight VALUE."),
        ("predict m - --band prediction --weight w", ROWS, "but it is -1 at line 5."),
        ("invert m 4 --within 3 1 --weight 1", "", "--within 3 1 leaves no x"),
        ("export m --language excel --name 1+", "", "such as --name B2."),
        ("taylor x --order -1", "", "--order must be"),
        ("study bias-variance --bases hermite", "", "--bases must be one of"),
        ("study precision --widths 1,nan", "", "--widths must be one finite number"),
    ],
)
def test_refusals(refusal, line, rows, expected):
    pt.fit([1, 2, 3, 4], [1, 4, 9, 17], 2, weights=[1, 2, 3, 4]).save("m")
    assert expected in refusal(line, rows)


def test_exposures(answer, refusal):
    answer("fit - --x x --y y --family poisson --interactions none --save m", ROWS)
    assert "--exposure must be positive, not -1." in refusal("predict m --exposure -1", ROWS)
    assert "is -1 in line 3." in refusal("predict m --exposure e", "x,e\n1,\n2,-1\n")


def test_notes_in_reports(command):
    x = np.linspace(0, 1, 200)
    rows = "".join(f"{a},{b}\n" for a, b in zip(x, np.sin(30 * x), strict=True))
    assert "a tolerance to --simplify." in " ".join(command("fit -", rows)[1].split())


def test_reasons_for_groups(answer):
    rows = "x,y,g\n1,1,a\n2,4,a\n3,9,a\n1,1,degree=2\n2,2,degree=2\n"
    (failed,) = answer("fit - --by g --degree 2", rows)["failed"]
    assert failed["group"] == "degree=2" and failed["reason"].startswith("--degree 2 needs 3")


@pytest.mark.parametrize("text", ["degree=2", "it's x=1", "in row 0 (counting from 0)", "{0}"])
def test_the_users_text_stays_as_it_is(command, capsys, text):
    Path("rows").write_text(f'x,"{text}"\n1,2\n2,3\n3,oops\n4,5\n')
    Path(text).write_text("{}")
    for line in (["fit", "rows"], ["predict", text, "1"], ["fit", "rows", "--degree", text]):
        assert cli.main(line) and text in capsys.readouterr().err


def test_what_a_command_lacks_is_not_made_an_option():
    message = Message(Option("sweeps", 3), " fails at ", RowIndex(0), " of ", Option("widths"))
    assert worded(message, Namespace(widths=None)) == "sweeps=3 fails at value 1 of --widths"
