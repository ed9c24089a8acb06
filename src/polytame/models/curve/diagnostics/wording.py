"""What a report says of the findings and the detection limits."""

from collections.abc import Sequence

from polytame.errors import Message, Option, Phrase, RowIndex
from polytame.models.curve.diagnostics.findings import (
    ContradictedShape,
    Findings,
    InfluentialRow,
)
from polytame.models.curve.diagnostics.limits import DetectionLimits
from polytame.models.curve.state import Curve
from polytame.rows.curve import MOST_ROWS_KEPT

_MOST_ROWS_NAMED = 5
_DEPARTURES = {
    "increasing": "falls by {}",
    "decreasing": "rises by {}",
    "convex": "bulges {} above a chord",
    "concave": "sags {} below a chord",
}
_REPLICATES_APART = (
    "Each replicate is taken to have its own error in x. Readings of one standard share theirs, "
    "which does not average out: fit their means, or give a covariance matrix of x."
)


def diagnostic_facts(findings: Findings, rows_used: int) -> dict[str, str]:
    facts = {}
    if test := findings.lack_of_fit:
        facts["lack of fit"] = (
            f"F = {test.f:.3g} on {round(test.freedom, 1):,.12g} and {test.pure_error_freedom:,} "
            f"degrees of freedom, {_p(test.p_value)}"
        ) + (f", in a sample of {test.sample:,} rows" if test.sample else "")
    if (influential := findings.influential_rows) is not None:
        count = len(influential)
        rows = "no row has" if not count else "1 row has" if count == 1 else f"{count:,} rows have"
        facts["influence"] = f"{rows} undue influence"
    elif rows_used > MOST_ROWS_KEPT:
        facts["influence"] = "not checked"
    if (contradicted := findings.contradicted_shapes) is not None:
        shapes = " and ".join(each.shape for each in contradicted)
        facts["shape check"] = f"the rows contradict {shapes}" if shapes else "the rows allow it"
    return facts


def limit_facts(limits: DetectionLimits | None) -> dict[str, str]:
    if limits is None:
        return {}
    names = ("decision", "detection", "quantification")
    values = [getattr(limits, name) for name in names]
    shown = ["above the range" if value is None else f"{value:.3g}" for value in values]
    risks = f"alpha = {limits.alpha:g}" + f", beta = {limits.beta:g}" * (
        limits.beta != limits.alpha
    )
    readings = f", mean of {limits.replicates} readings" * (limits.replicates > 1)
    readings += ", for the noise that was found" * limits.learned_noise
    listed = ", ".join(f"{name} {text}" for name, text in zip(names, shown, strict=True))
    return {"limits of x": f"{listed} (DIN 32645, {risks}, k = {limits.k:g}{readings})"}


def shape_warnings(curve: Curve, findings: Findings) -> list[str]:
    family = curve.model.count_family
    scale = "y" if family is None else f"the {family.predictor_name}"
    return [_contradiction(each, scale) for each in findings.contradicted_shapes or ()]


def diagnostic_notes(curve: Curve, findings: Findings) -> list[str]:
    notes = shape_warnings(curve, findings)
    test, learned = findings.lack_of_fit, curve.learned
    is_allowed_for = learned is not None and bool(learned.shared or learned.correlation)
    if test is not None and test.is_significant and not (notes or is_allowed_for):
        notes.append(_misfit(curve))
    if test is not None and curve.model.uncertain_x:
        notes.append(_REPLICATES_APART)
    rows = findings.influential_rows or ()
    if pulling := [row for row in rows if row.pull is not None]:
        pulling.sort(key=lambda row: -abs(row.pull or 0.0))
        notes.append(
            Message(
                "Rows that disagree with the others, and how far each pulls the curve at its x: ",
                *_listed(pulling, [f" by {row.pull:+.3g}" for row in pulling]),
                ". Check them.",
            )
        )
    if lone := [row for row in rows if row.pull is None]:
        notes.append(
            Message(
                "Rows that decide the curve at their x, where no other row can check them: ",
                *_listed(lone, [f" with leverage {row.leverage:.3f}" for row in lone]),
                ". Check their x, or add rows near them.",
            )
        )
    return notes


def _misfit(curve: Curve) -> str:
    cause = (
        "The curve lacks fit: the means of replicates lie farther from it than their scatter "
        "explains. It has the wrong form, or the replicates at each x share an error."
    )
    if curve.model.method != "plain":
        return cause
    return Message(cause, " Try ", Option("degree", "select"), ".")


def _contradiction(found: ContradictedShape, scale: str) -> str:
    departure = _DEPARTURES.get(found.shape, "lies {} beyond that").format(f"{found.excess:.3g}")
    first, last = found.start, found.end
    place = f"At x = {first}" if first == last else f"Between x = {first} and {last}"
    return (
        f"The rows contradict the request that the curve be {found.shape}. {place}, {scale} "
        f"{departure} ({_p(found.p_value)}). The curve keeps to the request, and so misses them."
    )


def _listed(rows: Sequence[InfluentialRow], remarks: Sequence[str]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for row, remark in zip(rows[:_MOST_ROWS_NAMED], remarks, strict=False):
        phrases += [", ", RowIndex(row.row, remark="") if phrases else RowIndex(row.row), remark]
    left = len(rows) - _MOST_ROWS_NAMED
    return [*phrases[1:], *([f", and {left:,} more"] if left > 0 else [])]


def _p(chance: float) -> str:
    return "p < 1e-15" if chance < 1e-15 else f"p = {chance:.2g}"
