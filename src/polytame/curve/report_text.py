"""A report as plain text."""

import textwrap

from polytame.curve.report_layout import Layout, Table

_LINE_WIDTH, _WIDEST_COLUMN = 100, 60


def as_text(layout: Layout) -> str:
    blocks = [
        [layout.title],
        [textwrap.fill(line, _LINE_WIDTH, subsequent_indent="    ") for line in layout.formula],
        _aligned(layout.coefficients),
        [f"{label:<15}{value}" for label, value in layout.facts.items()],
        _aligned(layout.candidates),
        [textwrap.fill(note, _LINE_WIDTH) for note in layout.notes],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _aligned(table: Table) -> list[str]:
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*table, strict=True)]
    return ["   ".join(map(str.rjust, row, widths)) for row in table]
