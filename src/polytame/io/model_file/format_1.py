"""The migration from format 1 to format 2, on plain JSON values.

It uses none of today's classes, so that they can change. The schemas check what it gives.
"""

from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.io.model_file.packing import packed
from polytame.io.model_file.schema import Record, array_from

_OPEN = [None, None]
_LINKS = {"gaussian": "identity", "binomial": "logit"}  # all other families have "log"
_DIAGNOSTICS = ("trusted_digits", "common_weight", "leave_one_out_error", "leave_one_out_exact")


def migrated(kind: str, record: Record) -> Record:
    try:
        with np.errstate(all="ignore"):
            return _STEPS[kind](record)
    except KeyError as error:
        raise InputError(f"its field {error} is missing.") from None
    except (AttributeError, IndexError, OverflowError, TypeError, ValueError):
        raise InputError("one of its fields has an impossible value.") from None


def _function(inputs: list[Record], coefficients: Any, link: str, **others: Any) -> Record:
    record = {"inputs": inputs, "coefficients": coefficients, "link": {"name": link}}
    return record | {"blocks": None, "bounds": _OPEN, "coefficient_bounds": _OPEN} | others


def _numbers(name: str, axis: Record, factors: Record, **others: Any) -> Record:
    axis = axis | {"origin": str(axis["origin"])}
    return {"type": "NumberInput", "name": name, "axis": axis, "factors": factors} | others


def _chebyshev(degree: int, extrapolate: str, *warps: Record) -> Record:
    basis = {"name": "chebyshev", "degree": degree, "domain": [-1.0, 1.0]}
    return {"basis": basis, "extrapolate": extrapolate, "warps": list(warps)}


def _curve(old: Record) -> Record:
    polynomial, options = old["polynomial"], old["options"]
    basis = {
        "name": polynomial["basis"],
        "degree": len(polynomial["coefficients"]) - 1,
        "domain": polynomial["domain"],
        "nodes": polynomial.get("nodes", []),
    }
    x = _numbers(
        old["names"]["x"],
        old["axis"],
        {"own": {"basis": basis, "extrapolate": old["extrapolate"]}},
        shapes=[item for item in options["constraints"] if item["type"] == "Shape"],
        missing=old["missing"],
    )
    function = _function(
        [x],
        [polynomial["coefficients"]],
        "identity",
        bounds=_tightest(options["constraints"], "Bounds"),
        coefficient_bounds=_tightest(options["constraints"], "CoefficientBounds"),
    )
    penalty, terms = options["penalty"], options["terms"]
    penalty = penalty and penalty | {"type": penalty["kind"].title()}
    return old | {
        "function": function,
        "target": old["names"]["y"],
        "options": options | {"penalty": penalty, "noise": "even"},
        "learned": None,
        "check": None,
        "statistics": {"uncentred": terms is not None and 0 not in terms} | old["statistics"],
        "diagnostics": {name: old[name] for name in _DIAGNOSTICS},
    }


def _tightest(constraints: list[Record], kind: str) -> list[float | None]:
    given = [item for item in constraints if item["type"] == kind]
    lows, highs = ([item[end] for item in given if end in item] for end in ("low", "high"))
    return [max(lows, default=None), min(highs, default=None)]


def _groups(old: Record) -> Record:
    return old | {"groups": [part | {"curve": _curve(part["curve"])} for part in old["groups"]]}


def _calibrator(old: Record) -> Record:
    warps = [{"type": "Affine", "centre": old["centre"], "width": old["width"]}]
    if old["logit_range"] is not None:
        warps.insert(0, {"type": "Logit", "inner": old["logit_range"]})
    factor = _chebyshev(len(old["series"]) - 1, "linear", *warps)
    factor |= {"stretch": {"domain": old["reach"]}, "ordered": True}
    score = _numbers("score", {"origin": 0}, {"own": factor}, shapes=[{"kind": "increasing"}])
    return old | {"function": _function([score], [old["series"]], "tapered logit")}


def _features(old: Record) -> Record:
    columns = [column | {"basis": column | {"name": old["basis"]}} for column in old["columns"]]
    pairs = [[pair["first"], pair["second"]] for pair in old["pairs"]]
    return old | {"expansion": old | {"columns": columns, "pairs": pairs}}


def _additive(old: Record) -> Record:
    """Each term had its own coefficients, and the intercept was that of terms of mean zero."""
    constant, constant_root = array_from(old["intercept"]), array_from(old["intercept_root"])
    coefficients, means, roots, blocks, terms = [], [1.0], [], [], []
    for term in old["terms"]:
        shape = [len(constant), len(term["means"]), constant_root.shape[1]]
        coefficients.append(array_from(term["coefficients"]).reshape(shape[:2]))
        roots.append(array_from({"shape": shape, "float64": term["root"]}))
        constant = constant - coefficients[-1] @ array_from(term["means"])
        constant_root = constant_root - array_from(term["means"]) @ roots[-1]
        means += term["means"]
        blocks += [_block(block["factors"]) for block in term["blocks"]]
        terms.append(term | {"columns": [index for index, _ in blocks[-1]["factors"]]})
    function = _function(
        [_column(column) for column in old["columns"]],
        np.hstack([constant[:, None], *coefficients]).tolist(),
        _LINKS.get(old["family"]["name"], "log"),
        blocks=blocks,
    )
    root = packed(np.hstack([constant_root[:, None], *roots]))
    return old | {"function": function, "means": means, "root": root, "terms": terms}


def _block(factors: list[Record]) -> Record:
    orders = zip(*(factor["orders"] for factor in factors), strict=True)
    return {"factors": [[f["column"], f["scale"]] for f in factors], "orders": list(orders)}


def _column(old: Record) -> Record:
    if "levels" in old:
        return old | {"type": "CategoryInput"}
    low, high, (missing_share,) = 0.5 * old["knots"][0], 0.5 * old["knots"][-1], old["shares"]
    affine = {"type": "Affine", "centre": low + high, "width": (high - low) or 1.0}
    ranks = {"type": "Ranks", "knots": old["knots"], "ranks": old["ranks"]}
    factors = {
        "own": _chebyshev(1000, {True: "linear", False: "constant"}[old["extends"]], affine),
        "rank": _chebyshev(1000, "constant", ranks),
    }
    return _numbers(
        old["name"],
        old["axis"],
        factors,
        shapes=[{"kind": kind} for kind in old["shapes"]],
        filler=old["median"],
        missing_share=missing_share,
    )


_STEPS = {
    "curve": _curve,
    "groups": _groups,
    "additive": _additive,
    "calibrator": _calibrator,
    "features": _features,
}
