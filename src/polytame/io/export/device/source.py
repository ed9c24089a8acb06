"""A table of segments as one C99 function."""

import textwrap

from polytame.io.export import tree
from polytame.io.export.approximated import Approximated
from polytame.io.export.device.table import SegmentTable
from polytame.io.export.writer import prose
from polytame.polynomial.rounding import rounded_up

_INDENT = "    "


def source_of(
    table: SegmentTable, target: str, name: str, approximated: Approximated | None
) -> str:
    arithmetic = table.arithmetic
    fields = {
        field: f"piece->{field}" if field in table.stored else arithmetic.literal(values[0])
        for field, values in table.columns.items()
    }
    body = [
        *_declaration(table),
        *(arithmetic.guards() or _into_domain(table)),
        *_bisection(len(table.segments)),
        *arithmetic.evaluation(table, fields),
        *_cut_off(table),
    ]
    signature = f"{arithmetic.c_type} {name}({arithmetic.c_type} x)"
    comment = _comment(table, target, approximated)
    return function_text(signature, arithmetic.headers, comment, body)


def function_text(
    signature: str, headers: tuple[str, ...], comment: list[str], body: list[str]
) -> str:
    """`body` sets y."""
    statements = "\n".join([*body, "return y;"]).replace(" - -", " + ")
    lines = [
        *(f"#include <{header}>\n" for header in headers),
        *(f"// {line}" for line in comment),
        f"{signature};\n\n{signature}\n{{",
        textwrap.indent(statements, _INDENT),
        "}\n",
    ]
    return "\n".join(lines)


def _comment(table: SegmentTable, target: str, approximated: Approximated | None) -> list[str]:
    arithmetic, reference, count = table.arithmetic, table.arithmetic.reference, len(table.segments)
    form = f"{count:,} polynomial pieces" if count > 1 else "one polynomial"
    error = min(rounded_up(table.error), arithmetic.tolerance)
    low, high = map(reference.lattice.show, (reference.first, reference.last))
    outside = "the result is NAN" if arithmetic.guards() else "x counts as the nearer end"
    result = "the result" if arithmetic.scale == 1 else f"the result / {arithmetic.scale:.15g}"
    kind = " (relative)" * arithmetic.is_relative
    description = (
        f"A curve fitted by polytame, as {form} of degree {table.degree}.",
        f"The domain is {low} to {high}. Outside it, {outside}.",
        f"Inside it, {result} is within {error!r}{kind} of the fit, rounding included.",
    )
    x = tree.Variable("x", reference.function.space.input.name, reference.axis.kind)
    remarks = tuple(arithmetic.remarks(table))
    if approximated:
        remarks += approximated.remarks(error, arithmetic.is_relative)
    *lines, meaning = prose(tree.Formula((x,), None, target, description, remarks), "")
    if arithmetic.scale != 1:
        meaning = meaning.replace("It gives", f"It gives {arithmetic.scale:.15g} times", 1)
    return [*lines, meaning]


def _declaration(table: SegmentTable) -> list[str]:
    if not table.stored:
        return []
    rows = zip(*(table.columns[field] for field in table.stored), strict=True)
    return [
        "static const struct piece {",
        *(f"{_INDENT}{c_type} {field};" for field, (_, c_type) in table.stored.items()),
        "} pieces[] = {",
        *(f"{_INDENT}{{{', '.join(map(table.arithmetic.literal, row))}}}," for row in rows),
        "};",
        "const struct piece *piece = pieces;",
    ]


def _into_domain(table: SegmentTable) -> list[str]:
    reference = table.arithmetic.reference
    return [_clamp(table, "x", "<", reference.first), _clamp(table, "x", ">", reference.last)]


def _cut_off(table: SegmentTable) -> list[str]:
    """At those of the curve's bounds that its error could pass."""
    arithmetic, lines = table.arithmetic, []
    (low, high), y = arithmetic.limits, arithmetic.reference.y
    if (y.min() - table.error) * arithmetic.scale < low:
        lines.append(_clamp(table, "y", "<", low))
    if (y.max() + table.error) * arithmetic.scale > high:
        lines.append(_clamp(table, "y", ">", high))
    return lines


def _clamp(table: SegmentTable, variable: str, comparison: str, limit: float) -> str:
    literal = table.arithmetic.literal(limit)
    return f"if ({variable} {comparison} {literal}) {variable} = {literal};"


def _bisection(count: int) -> list[str]:
    lines = []
    while half := count // 2:
        lines.append(f"if (x >= piece[{half}].start) piece += {half};")
        count -= half
    return lines
