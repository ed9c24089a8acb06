"""Rows that arrive in batches."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.progress import progress
from polytame.summary.digest import Digester
from polytame.summary.parts import Outline, Reading, in_units_of, merge_outlines
from polytame.summary.rows import Rows, Sample
from polytame.summary.source import Result, Source


@dataclass(frozen=True)
class Batches:
    """An iterable of batches, or a function that gives one."""

    given: Any
    reading: Reading

    @property
    def repeatable(self) -> bool:
        return not isinstance(self.given, Iterator)

    def __iter__(self) -> Iterator[tuple[Source, Outline]]:
        batches = self.given() if callable(self.given) else self.given
        try:
            parts = iter(batches)
        except TypeError:
            raise InputError(
                f"batches must be an iterable of (x, y), not {batches!r:.60}."
            ) from None
        return (self.reading.open(index, part) for index, part in enumerate(parts))

    def outline(self) -> Outline:
        if not self.repeatable:
            raise InputError(
                "Without domain=, the batches are read twice, but an iterator can be read only "
                "once. Give domain=(low, high), a list, or a function that makes the batches anew."
            )
        whole = Outline((), 0, 0)
        for _, outline in self:
            whole = merge_outlines([whole, outline])
        return whole


@dataclass(slots=True)
class BatchedRows(Rows):
    """Solvers take the digest, and read the batches again only if it is not accurate enough."""

    batches: Batches | None = None
    kept: Sample | None = None

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Sequence[Result]], Result],
        *arguments: Any,
    ) -> Result:
        assert self.batches is not None
        results: list[Result] = []
        seen = Outline((), 0, 0)
        for source, outline in self.batches:
            results += in_units_of(self.source, source).map(task, self.scaling, *arguments)
            results, seen = [merge(results)] if results else [], merge_outlines([seen, outline])
        _check_unchanged(seen, self)
        return results[0]

    def sample(self) -> Sample:
        assert self.kept is not None
        return self.kept


def digested(batches: Batches, digester: Digester, domain: Any, known: Rows | None) -> Rows:
    """Read the batches once. `known` comes from their outline; without it, `domain` is needed."""
    whole, rows = Outline((), 0, 0), known
    with progress("Fitting rows", known.given if known else None) as advance:
        for source, outline in batches:
            earlier, whole = whole, merge_outlines([whole, outline])
            if outline.used:
                if rows is None or (known is None and whole.ends is not earlier.ends):
                    rows = _units_over(domain, batches.reading, whole, rows)
                source = in_units_of(rows.source, source)
                digester.add(replace(rows, count=whole.used, source=source))
            advance(outline.given)
    if known is not None:
        _check_unchanged(whole, known)
    rows = known or _units_over(domain, batches.reading, whole, rows)
    digest, (x, y, weights) = digester.finish()
    kept = rows.sample()._replace(
        x=x, y=y, weights=weights[: 0 if rows.source.weights is None else None]
    )
    values = {field.name: getattr(rows, field.name) for field in fields(rows)}
    values |= {"offset": digest.summary.offset, "digest": digest, "can_reread": known is not None}
    return BatchedRows(**values, batches=batches, kept=kept)


def _units_over(domain: Any, reading: Reading, outline: Outline, earlier: Rows | None) -> Rows:
    """The least x is not known until the last batch, so the domain sets any origin and unit."""
    rows = reading.rows_of(outline, domain)
    if earlier is not None:
        axis, span = earlier.axis, earlier.domain
    elif rows.axis.is_time or rows.axis.origin:
        ends = rows.axis.checked(domain, "domain")[0]
        ends = ends if rows.axis.is_time else np.array([int(end) for end in ends], object)
        axis = rows.axis.suiting(ends, None)
        low, high = axis.numbers(rows.axis.checked(domain, "domain")[0]).tolist()
        span = low, high
    else:
        return rows
    return replace(rows, axis=axis, source=replace(rows.source, axis=axis), domain=span)


def _check_unchanged(outline: Outline, rows: Rows) -> None:
    same = (outline.given, outline.used) == (rows.given, rows.count)
    if not (
        same
        and (outline.ends[0] == rows.source.x).all()
        and (outline.ends[1] == rows.source.y).all()
    ):
        raise InputError(
            f"The batches changed between readings: {rows.given:,} rows at first, then "
            f"{outline.given:,} other ones. Give the same rows each time, or give a domain."
        )
