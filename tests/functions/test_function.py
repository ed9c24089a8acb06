import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial import Chebyshev
from numpy.testing import assert_allclose

import polytame as pt
from polytame.functions.factor import Factor
from polytame.functions.function import Function
from polytame.functions.inputs import CategoryInput, NumberInput
from polytame.functions.links import LOG
from polytame.functions.shapes import Shape
from polytame.functions.space import Block, Space
from polytame.functions.warps import Affine, Asinh
from polytame.inputs.tables import Labels
from polytame.io.model_file.function import function_from, function_record
from polytame.polynomial.basis import Basis

CUBICS = Basis("chebyshev", 3, (-1.0, 1.0))
X = np.linspace(-5, 9, 2500)
RISING, DIPPING = np.array([[0.5, 1.0, 0.1, 0.05]]), np.array([[0.5, 1.0, 0.1, 0.5]])


def number(name="x", rule="linear", shapes=(), **options):
    factor = Factor(CUBICS, rule, (Affine(2.0, 3.0),), **options)
    return NumberInput(name, {"own": factor}, shapes=shapes)


def block_of(*orders, factors=((0, "own"),)):
    return Block(factors, np.array(orders).reshape(len(orders), -1))


def continued(series, x):
    t, polynomial = (x - 2) / 3, Chebyshev(series)
    near = np.clip(t, -1, 1)
    return polynomial(near) + polynomial.deriv()(near) * (t - near)


@pytest.mark.parametrize(
    "space",
    [Space((number(),)), Space((number(ordered=True),)), Space((number(),), (block_of(1, 2, 3),))],
    ids=["recurrence", "double length", "design"],
)
def test_every_route_gives_the_same_function(space):
    function = Function(space, DIPPING, LOG, bounds=(-3.0, np.inf))
    assert_allclose(function(X), np.exp(np.maximum(continued(DIPPING[0], X), -3)), rtol=1e-13)


def paired():
    site = CategoryInput("site", ("a", None), np.array([0.75, 0.25]))
    blocks = block_of(1), block_of((2, 1), (3, 2), factors=((0, "own"), (1, "levels")))
    return Function(Space((number(), site), blocks), np.vstack([RISING, DIPPING]))


def test_products_with_centred_indicators_for_several_outputs():
    sites = Labels(np.arange(X.size) % 3, (None, "unseen", "a"))
    first, second = (np.array(each)[sites.codes] for each in ([-0.75, 0, 0.25], [0.75, 0, -0.25]))
    one, linear, square, cube = (continued(unit, X) for unit in np.eye(4))
    design = np.c_[one, linear, square * first, cube * second]
    assert_allclose(paired()(X, sites), design @ paired().coefficients.T, atol=1e-13)


@pytest.mark.parametrize("blocks", [None, (block_of(1, 2, 3),)])
def test_a_shape_is_proved_for_every_input_or_named(blocks):
    function = Function(Space((number(shapes=(Shape("increasing"),)),), blocks), RISING)
    (claim,) = function.certify().claims
    assert function.certify() and claim.interval == (-np.inf, np.inf)
    assert (np.diff(function(X)) > 0).all()
    dipping = replace(function, coefficients=DIPPING)
    assert dipping.certify().failure == claim.name and (np.diff(dipping(X)) < 0).any()


def test_a_sum_of_blocks_is_proved_with_room_for_its_rounding():
    """T₁ + T₂/4 has a slope of exactly 0 at −1, which the rounding of a section could hide."""
    inputs, level = (number(shapes=(Shape("increasing"),)),), np.array([[0.0, 1.0, 0.25, 0.0]])
    assert Function(Space(inputs), level).certify()
    assert not Function(Space(inputs, (block_of(1, 2, 3),)), level).certify()


def test_bounds_on_values_and_coefficients_are_proved():
    function = Function(Space((NumberInput("x", {"own": Factor(CUBICS, "linear")}),)), RISING)
    proof = replace(function, bounds=(-1.0, 1.5)).certify()
    assert proof.failure == "at most 1.5" and Chebyshev(RISING[0])(proof.point) > 1.5
    assert replace(function, bounds=(-1.0, 1.7), coefficient_bounds=(0.0, 1.0)).certify()
    assert not replace(function, coefficient_bounds=(0.1, 1.0)).certify()


def test_any_function_has_a_record():
    single = Space((number(stretch=Asinh(0.2, 0.1), shapes=(Shape("increasing"),)),))
    sites = Labels(np.arange(X.size) % 2, ("a", None))
    cases = (Function(single, RISING, LOG, (0.0, np.inf)), [X]), (paired(), [X, sites])
    for function, columns in cases:
        again = function_from(json.loads(json.dumps(function_record(function))))
        assert again(*columns).tobytes() == function(*columns).tobytes()
        assert again.certify() == function.certify()


@pytest.mark.parametrize(
    "block",
    [
        block_of(0),
        block_of(4),
        block_of(3, factors=((1, "levels"),)),
        block_of(2, factors=((0, "missing"),)),
        block_of(1, factors=((2, "own"),)),
        block_of(1, factors=((-1, "levels"),)),
        block_of(1, factors=((1, "own"),)),
        block_of((1, 1)),
    ],
)
def test_a_record_with_indices_that_kernels_cannot_trust_is_refused(block):
    function = Function(Space(paired().space.inputs, (block,)), np.ones((1, 2)))
    with pytest.raises(pt.InputError, match=r"'orders'|'factors'"):
        function_from(function_record(function))


@pytest.mark.parametrize("x", [np.arange(5.0), np.arange(5).astype("M8[D]")])
def test_a_saved_curve_predicts_the_same_bits_without_the_compiler(x, tmp_path):
    fit, new = pt.fit(x, [1, 2, 4, 5, 9], shape="increasing"), [-3, 2, 11]
    fit.save(tmp_path / "model.json")
    script = (
        "import sys, numpy as np, polytame as pt;"
        f"print(*pt.load('model.json')(np.array({new}, '{x.dtype}')), 'numba' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=tmp_path)
    assert output.split() == [*map(str, fit(np.array(new, x.dtype))), "False"]
