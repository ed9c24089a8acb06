"""`polytame fit` with several x columns: an additive model."""

import argparse
import csv
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from polytame.cli import console, messages, reading
from polytame.cli.fitting import complete_cases, losses, streaming
from polytame.cli.parser import UsageError, refuse_options
from polytame.errors import InputError
from polytame.io.reports.layout import abridged
from polytame.io.reports.text import labelled

if TYPE_CHECKING:
    from polytame.io.tables import Column, Table
    from polytame.models.additive.softmax.contrasts import ClassLabels

_FOR_CURVES = (
    "sigma-x covariance-x covariance-y "
    "by sigma terms pieces basis penalty order alpha domain noise log-x exact digits "
    "extrapolate shape-on bounds through derivative coefficient-bounds shape-method plot-slope "
    "simplify report residuals limits risk limit-factor replicates"
)
_CLASSIFIERS = (None, "binomial", "multinomial")
_MOST_CLASSES = 100
_MAY_BE_CLASSES = ("none", "nil", "-", "nd")  # though they mark a gap among numbers


def add_arguments(parser: argparse.ArgumentParser) -> None:
    purpose = "Several --x give an additive model, which also takes --shape COL=S and --degree."
    add = parser.add_argument_group("counts and additive models", purpose).add_argument
    add(
        "--family",
        choices=["gaussian", "poisson", "gamma", "tweedie", "binomial", "multinomial"],
        help="with one x, poisson gives a curve, as does binomial with --trials. Otherwise "
        "binomial classifies, as is the default where y is text or has two values; multinomial "
        "does so even where the classes are numbers that could be counts",
    )
    add("--trials", metavar="COL|N", help="y counts successes out of these: a binomial curve")
    add(
        "--power", type=float, default=1.5, metavar="P", help="of the Tweedie family (default: 1.5)"
    )
    add("--exposure", metavar="COL", help="what the mean of y is proportional to, with a log link")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--interactions",
        metavar="A:B",
        help="a pair of columns, their number, none or auto",
        **repeated,
    )
    add("--categorical", metavar="COL", help="a column whose numbers are categories", **repeated)
    add("--class-weight", choices=["balanced"], help="give every class the same total weight")
    add("--relativities", metavar="CSV", help="write each level's effect against the commonest")
    add("--ordered", metavar="COL=A,B,C", help="a column's categories, lowest first", **repeated)


def is_asked_for(arguments: argparse.Namespace) -> bool:
    return bool(arguments.family or arguments.exposure) or has_own_options(arguments)


def has_options_of_curves(arguments: argparse.Namespace) -> bool:
    keys = [*_FOR_CURVES.replace("-", "_").split(), "loss", "quantile"]
    return any(getattr(arguments, key) != arguments.default_of(key) for key in keys)


def has_own_options(arguments: argparse.Namespace) -> bool:
    own: tuple[Any, ...] = (arguments.interactions, arguments.categorical)
    own += (arguments.ordered, arguments.class_weight, arguments.relativities)
    return len(arguments.x) > 1 or any(own) or any("=" in shape for (shape,) in arguments.shape)


def run(arguments: argparse.Namespace) -> None:
    from polytame.models.additive.fitting import fit_additive
    from polytame.models.additive.options import Exposure
    from polytame.models.additive.softmax.contrasts import ClassLabels

    _check(arguments)
    if arguments.quantile is not None:  # so y holds numbers, even if it has just two
        arguments.family = arguments.family or "gaussian"
    whole = _read(arguments)
    keys = [key for key in whole.columns if key.startswith("x ")]
    whole.columns["y"] = _with_gaps_marked(whole.columns["y"])
    table = complete_cases.in_table(whole, [key for key in whole.columns if key not in keys])
    columns, y = [table.columns[key] for key in keys], table.columns["y"]
    names = [column.name for column in columns]
    if repeated := [name for name in names if [*names, y.name].count(name) > 1]:
        raise InputError(f"The column {repeated[0]!r} is named twice by --x and --y. Name it once.")
    target, family, classes = _target(arguments, y)
    if classes is None:
        refuse_options(arguments, "class-weight", "where y holds no classes")
    labels = ClassLabels.of([] if classes is None else classes.tolist())
    given: dict[str, Any] = {
        key: table.columns[key].values for key in {"weights", "exposure"} & {*table.columns}
    }
    with messages.naming_lines(table.unit, table.lines):
        model = fit_additive(
            _inputs(arguments, columns),
            target,
            family=family,
            power=arguments.power,
            loss=losses.loss_of(arguments),
            shape=_by_class(shapes_of(arguments, names), labels),
            interactions=_pairs(arguments, names),
            degree=arguments.degree,
            class_weight=arguments.class_weight,
            classes=labels,
            **given,
        )
    model = replace(model, target=y.name, classes=classes)
    if "exposure" in given:
        model = replace(model, exposure=Exposure(table.columns["exposure"].name))
    report = model.summary()
    if arguments.plot:
        model.plot(path=arguments.plot)
    if arguments.relativities:
        _write_table(arguments.relativities, model.relativities())
    if arguments.save:
        model.save(arguments.save)
    categorical = [column.name for column in columns if column.labels is not None]
    gaps = {c.name: count for c in columns if (count := int(c.gaps().sum()))}
    if arguments.json:
        facts = {"categorical": categorical, "missing_x": gaps} | complete_cases.account_of(table)
        console.show_json(report.as_dict() | facts)
        return
    notes = [labelled("categorical", ", ".join(map(abridged, categorical)))] * bool(categorical)
    notes += [
        labelled("missing", f"{abridged(name)}: {count:,}, modelled")
        for name, count in gaps.items()
    ]
    reading.show_report("\n\n".join(filter(None, [str(report), "\n".join(notes)])), table)


def _write_table(path: str, table: dict[str, list[Any]]) -> None:
    import numpy as np

    from polytame.cli.columns import csv_batches, csv_header
    from polytame.io.atomic import write_atomically

    columns = [
        np.array(c, float if c and isinstance(c[0], float) else object) for c in table.values()
    ]
    text = csv_header(list(table)) + "".join(csv_batches(columns))
    # Without a byte order mark, Excel would misread names such as µg/l.
    write_atomically(
        path, text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")
    )


def _check(arguments: argparse.Namespace) -> None:
    refuse_options(arguments, _FOR_CURVES, "with an additive model")
    if arguments.family not in ("poisson", "gamma", "tweedie"):
        refuse_options(arguments, "exposure", "without --family poisson, gamma or tweedie")
    if (loss := losses.loss_of(arguments)) != "squared" and isinstance(loss, str):
        raise UsageError(f"--loss {loss} is for curves. For an additive model, try --quantile 0.5.")
    if arguments.stream:
        raise UsageError(f"An additive model cannot be fitted {streaming.NEEDS_ROWS}.")
    if not arguments.x or arguments.y is None:
        raise UsageError("An additive model needs its columns named, as in --x a --x b --y t.")
    if arguments.degree == "select":
        raise UsageError("An additive model chooses its own smoothness. Leave out --degree select.")


def _read(arguments: argparse.Namespace) -> "Table":
    from polytame.io.tables import Wanted, read_table

    wanted = {f"x {k}": Wanted(name, dates=True, text=None) for k, name in enumerate(arguments.x)}
    text = None if arguments.family in _CLASSIFIERS else False
    wanted["y"] = Wanted(arguments.y, text=text)
    for key in ("weights", "exposure"):
        if getattr(arguments, key) is not None:
            wanted[key] = Wanted(getattr(arguments, key))
    # The reader knows which of the other columns these names mean.
    listed = [*arguments.categorical, *_orders(arguments)]
    coded = {f"categorical {k}": Wanted(name, text=True) for k, name in enumerate(listed)}
    table = read_table(arguments.file, wanted | coded, reading.options_from(arguments))
    names = [table.columns.pop(key).name for key in coded]
    held = {column.name for column in table.columns.values() if column.labels is not None}
    if unused := [name for name in names if name not in held]:
        is_coded = names.index(unused[0]) < len(arguments.categorical)
        flag = "--categorical" if is_coded else "--ordered"
        raise InputError(f"{flag} names {unused[0]!r}, which no --x does. Add it there.")
    return table


def _orders(arguments: argparse.Namespace) -> dict[str, list[str]]:
    """The levels of each --ordered column, which may be quoted as in a CSV file."""
    orders = {}
    for text in arguments.ordered:
        column, _, listed = text.partition("=")
        cells = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True))
        orders[column] = levels = [cell.strip() for cell in cells]
        if len(levels) < 2 or len(set(levels)) < len(levels):
            raise UsageError("--ordered lists each level once, as in --ordered size=low,mid,high.")
    return orders


def _inputs(arguments: argparse.Namespace, columns: list["Column"]) -> dict[str, Any]:
    import numpy as np

    from polytame.inputs.tables import Labels
    from polytame.io.tables.cells.kinds import is_missing

    inputs = {column.name: reading.as_input(column) for column in columns}
    for typed, order in _orders(arguments).items():
        given = inputs[name := _named(typed, "ordered", arguments.x, list(inputs))]
        known = {*order, None}
        levels = [
            level if level in known or not is_missing(level) else None for level in given.levels
        ]
        if unlisted := [str(level) for level in levels if level not in known]:
            raise InputError(
                f"--ordered {name} lacks {console.listed(unlisted)}. List every level."
            )
        merged = {level: code for code, level in enumerate(dict.fromkeys(levels))}
        codes = np.array([merged[level] for level in levels])[given.codes]
        inputs[name] = Labels(codes, tuple(merged), tuple(order))
    return inputs


def _with_gaps_marked(y: "Column") -> "Column":
    """NA is a category like any other in x, but as a class it is a gap."""
    import numpy as np

    from polytame.io.tables.cells.kinds import is_missing

    if y.labels is None:
        return y
    labels = enumerate(y.labels)
    gaps = [k for k, label in labels if is_missing(label) and label.lower() not in _MAY_BE_CLASSES]
    return replace(y, values=np.where(np.isin(y.values, gaps), np.nan, y.values))


def _target(arguments: argparse.Namespace, y: "Column") -> tuple[Any, Any, Any]:
    """The values to fit, their family, and any classes that they are positions in."""
    import numpy as np

    from polytame.noise.families import family_of_classes

    if arguments.family not in _CLASSIFIERS:
        return y.values, arguments.family, None
    found, codes = np.unique(np.asarray(y.values), return_inverse=True)
    if y.labels is None and arguments.family is None and found.size != 2:
        return y.values, "gaussian", None
    may_be_counts = y.labels is None and found.size > 2 and found[0] >= 0 and not (found % 1).any()
    if may_be_counts and arguments.family == "binomial":
        raise InputError(
            f"{y.name!r} holds whole numbers from {found[0]:g} to {found[-1]:g}. If they count "
            "successes, give the number of trials with --trials COL, and one --x. If they stand "
            "for classes, use --family multinomial."
        )
    if not 2 <= found.size <= _MOST_CLASSES:
        raise InputError(
            f"A classifier needs from 2 to {_MOST_CLASSES} classes, but {y.name!r} has "
            f"{found.size:,}. Choose another column with --y."
        )
    if y.labels is not None:
        found, order = np.unique([y.labels[int(k)] for k in found], return_inverse=True)
        codes = order[codes]
    elif (found % 1 == 0).all() and np.abs(found).max() < 2**53:
        found = found.astype(np.int64)
    return codes, family_of_classes(found.size), found


def shapes_of(arguments: argparse.Namespace, names: list[str]) -> dict[str, list[str]]:
    shapes: dict[str, list[str]] = {}
    for (text,) in arguments.shape:
        column, _, kinds = text.rpartition("=")
        if not column and len(names) > 1:
            raise UsageError(f"Say which column has the shape, as in --shape {names[0]}={kinds}.")
        name = _named(column or names[0], "shape", arguments.x, names)
        shapes.setdefault(name, []).extend(kind.strip() for kind in kinds.split(","))
    return shapes


def _by_class(shapes: dict[str, list[str]], classes: "ClassLabels") -> dict[str, Any]:
    """A column's shapes may each name a class, as in high:increasing."""
    result: dict[str, Any] = {}
    for column, kinds in shapes.items():
        named: dict[str, list[str]] = {}
        for label, _, kind in (text.rpartition(":") for text in kinds):
            named.setdefault(label, []).append(kind)
        if "" in named and (len(named) > 1 or (classes.order is None and classes.labels[2:])):
            example = f"--shape {column}={(classes.labels or ['CLASS'])[0]}:{named[''][0]}"
            raise UsageError(f"Say which class is {named[''][0]} in {column!r}, as in {example}.")
        result[column] = named.get("", named)
    return result


def _pairs(arguments: argparse.Namespace, names: list[str]) -> Any:
    if arguments.interactions in ([], ["auto"], ["none"]):
        return None if arguments.interactions == ["none"] else "auto"
    if len(arguments.interactions) == 1 and arguments.interactions[0].isdecimal():
        return int(arguments.interactions[0])
    pairs = [text.split(":") for text in arguments.interactions]
    if any(len(pair) != 2 for pair in pairs):
        raise UsageError("--interactions takes auto, none, a number, or columns as in a:b.")
    return [[_named(name, "interactions", arguments.x, names) for name in pair] for pair in pairs]


def _named(column: str, option: str, typed: list[str], names: list[str]) -> str:
    """The x column that was typed so, or has this name. A position counts only as --x gave it."""
    from polytame.io.tables.layout.choosing import position_of

    if column in typed:
        return names[typed.index(column)]
    position = position_of(column, option, names)
    if position is None or (column.isdecimal() and column not in names):
        held = console.listed(names, 30)
        raise InputError(f"--{option} names {column!r}, but the --x columns are {held}.")
    return names[position]
