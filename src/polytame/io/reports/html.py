"""A report as HTML, for notebooks. Every piece of text passes through `_element`."""

import html

from polytame.io.reports.layout import Cells, ReportLayout

_LEFT = ' style="text-align: left"'


def as_html(layout: ReportLayout) -> str:
    facts = "".join(
        f"<tr>{_element('th', label, _LEFT)}{_element('td', value, _LEFT)}</tr>"
        for label, value in layout.facts.items()
    )
    blocks = [
        f"<p>{_element('strong', layout.title)}</p>",
        *(_element("pre", line, ' style="white-space: pre-wrap"') for line in layout.formula),
        _table(layout.coefficients),
        f"<table>{facts}</table>",
        _table(layout.candidates),
        *(_element("p", note) for note in layout.notes),
    ]
    # The classes keep MathJax from reading the dollar signs in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _table(table: Cells) -> str:
    rows = (
        "<tr>" + "".join(_element("td" if index else "th", cell) for cell in row) + "</tr>"
        for index, row in enumerate(table)
    )
    return f"<table>{''.join(rows)}</table>" if table else ""


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{html.escape(text)}</{tag}>"
