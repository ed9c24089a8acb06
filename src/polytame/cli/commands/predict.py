"""`polytame predict`."""

import argparse
from typing import TYPE_CHECKING, Any

from polytame.cli import console, messages, reading
from polytame.cli.applying import additive, models, queries, surfaces
from polytame.cli.parser import refuse_options

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from polytame.models.curve.fit import Fit
    from polytame.models.curve.many.groups import Groups


def add_arguments(parser: argparse.ArgumentParser) -> None:
    queries.add_arguments(parser, "x")
    add = parser.add_argument
    add("--band", choices=["confidence", "prediction"], help="limits of the curve, or of a reading")
    add("--simultaneous", action="store_true", help="let the band hold at every x at once")
    add("--sigma-x", metavar="SD|COL", help="the standard deviation of x; adds --standard-error")
    add("--by", metavar="COL", help="the table's column of groups (default: the model's name)")
    add("--exposure", metavar="E|COL", help="for a model with a log link (default: 1)")
    add("--reasons", type=int, metavar="N", help="an additive model's N greatest terms in each row")
    reading.add_arguments(parser)
    parser.set_defaults(option_for={"kind": "band", "top": "reasons"})


def run(arguments: argparse.Namespace) -> None:
    kind, model = models.load(arguments, "predict", ("curve", "groups", "additive", "surface"))
    if not arguments.band:
        refuse_options(arguments, "level simultaneous weight sigma", "without --band")
    if kind != "additive":
        refuse_options(arguments, "reasons", "without an additive model")
    if kind == "surface":
        surfaces.run(arguments, model)
        return
    if kind == "additive":
        refuse_options(arguments, "standard-error sigma-x", "with an additive model")
        additive.run(arguments, model)
        return
    arguments.standard_error |= arguments.sigma_x is not None
    refuse_options(arguments, "" if kind == "groups" else "by", "with a curve")
    fit, by = (next(iter(model.values())), model.by) if kind == "groups" else (model, None)
    if fit.model.family != "poisson":
        refuse_options(arguments, "exposure", "with a curve that is not Poisson's")
    if arguments.exposure is not None:
        refuse_options(arguments, "weight", "with --exposure, which is a count's weight")
    query = queries.query_of(arguments, "x", fit.names, fit.axis.is_time, arguments.by or by)
    names, lists = {"x_name": query.column.name, "y_name": fit.names[1]}, {}
    if kind == "groups":
        names = {"by": query.groups.name} | names
        lists, found = {"groups": query.groups.cells()}, _for_groups(arguments, model, query)
    else:
        found = _for_rows(arguments, fit, query, slice(None))
    lists |= {"x": query.column.values} | {key: query.filled(each) for key, each in found.items()}
    query.show(names, lists, [*names.values(), *list(found)[1:]], arguments.json)


def _for_rows(
    arguments: argparse.Namespace, fit: "Fit", query: queries.Query, rows: Any
) -> dict[str, "NDArray[Any]"]:
    """The predictions, and any limits, for these among the query's known rows."""
    from polytame.models.curve.intervals.readings import positive

    x, (unit, lines) = query.values[rows], query.places
    with messages.naming_lines(unit, lines[rows]):
        found = {"predictions": fit(x)}
        options = {k: v[rows] if getattr(v, "ndim", 0) else v for k, v in query.options.items()}
        if (exposure := options.pop("exposure", None)) is not None:
            exposure = positive(exposure, "exposure", x.shape)
            options |= {"weight": exposure} if arguments.band == "prediction" else {}
        if arguments.band:
            band = fit.band(x, arguments.band, simultaneous=arguments.simultaneous, **options)
            found |= band._asdict()
        if arguments.standard_error:
            options.pop("level", None)
            kind = arguments.band or "confidence"
            found["standard_error"] = fit.standard_error(x, kind=kind, **options)
    return found if exposure is None else {key: each * exposure for key, each in found.items()}


def _for_groups(
    arguments: argparse.Namespace, fits: "Groups", query: queries.Query
) -> dict[str, "NDArray[Any]"]:
    import numpy as np

    keys = ["predictions", "lower", "upper"] if arguments.band else ["predictions"]
    keys += ["standard_error"] * arguments.standard_error
    found, unknown = {key: np.full(query.values.size, np.nan) for key in keys}, []
    for group, rows in query.groups.taking(query.known).rows_by_label().items():
        if group not in fits:
            unknown.append(group)
            continue
        for key, values in _for_rows(arguments, fits[group], query, rows).items():
            found[key][rows] = values
    if unknown:
        console.tell(
            f"warning: There is no curve, so no prediction, for {console.listed(unknown)}."
        )
    return found
