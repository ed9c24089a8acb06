"""The facts that an additive model's `summary()` tells."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polytame.io.reports.html import as_html
from polytame.io.reports.layout import ReportLayout, shown_name
from polytame.io.reports.text import as_text
from polytame.models.additive.effects import Effects
from polytame.models.additive.output.deviance import Balance, Training


@dataclass(frozen=True, repr=False)
class AdditiveReport:
    """The facts of an additive model. A field is None where it has no meaning for this model.

    `terms` come most important first, each with its "term", "importance" and "degrees_of_freedom".
    `intercept` is the mean linear predictor of the training rows, for each class if over two.
    `ceiling` is the highest mean that is predicted, at unit exposure.
    The deviances and actual over expected are of those rows too. `fifths` split them by predicted
    rate, each with its "share" of the exposure, its mean "rate" and its "actual_over_expected".
    """

    x: list[str]
    y: str
    family: str
    power: float | None
    quantile: float | None
    link: str
    classes: list[Any] | None
    rows_used: int
    total_weight: float
    intercept: list[float]
    ceiling: float | None
    terms: list[dict[str, Any]]
    effective_degrees: float
    residual_sd: float | None
    dispersion: float | None
    exposure: str | None
    deviance: float | None
    null_deviance: float | None
    deviance_explained: float | None
    actual_over_expected: float | None
    fifths: list[dict[str, float]] | None
    constraints: list[str]
    certified: bool | None

    def as_dict(self) -> dict[str, Any]:
        """The fields as plain values, ready for JSON."""
        return dataclasses.asdict(self)

    def __repr__(self) -> str:
        return as_text(_layout(self))

    def _repr_html_(self) -> str:
        return as_html(_layout(self))


def report_of(model: Effects) -> AdditiveReport:
    family, table = model.family, model.term_table()
    proof = model.function.certify()
    training = model.training or Training(None, None, ())
    deviance, null, fifths = training.deviance, training.null_deviance, training.fifths
    return AdditiveReport(
        x=[column.name for column in model.columns],
        y=model.target,
        family=family.name,
        power=family.power if family.name == "tweedie" else None,
        quantile=family.quantile,
        link=family.link.name,
        classes=model.class_labels or None,
        rows_used=model.rows_used,
        total_weight=model.rows,
        intercept=model.intercept.tolist(),
        ceiling=_ceiling(model),
        terms=[dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)],
        effective_degrees=family.free_outputs + float(sum(table["degrees_of_freedom"])),
        residual_sd=math.sqrt(model.dispersion) if family.name == "gaussian" else None,
        dispersion=model.dispersion if family.has_log_link else None,
        exposure=None if model.exposure is None else model.exposure.name or "(unnamed)",
        deviance=deviance,
        null_deviance=null,
        deviance_explained=1 - deviance / null if deviance is not None and null else None,
        actual_over_expected=_actual_over_expected(fifths) if fifths else None,
        fifths=[_fifth(part, fifths) for part in fifths] or None,
        constraints=[claim.name for claim in proof.claims],
        certified=bool(proof) if proof.claims else None,
    )


def _ceiling(model: Effects) -> float | None:
    _, high = model.function.bounds
    return float(model.family.link.mean(np.array(high))) if math.isfinite(high) else None


def _actual_over_expected(parts: Sequence[Balance]) -> float:
    expected = sum(part.expected for part in parts)
    return sum(part.actual for part in parts) / expected if expected else 1.0


def _fifth(part: Balance, whole: Sequence[Balance]) -> dict[str, float]:
    return {
        "share": part.exposure / sum(each.exposure for each in whole),
        "rate": part.expected / part.exposure,
        "actual_over_expected": _actual_over_expected([part]),
    }


def _deviance_line(report: AdditiveReport) -> str:
    if report.deviance is None:
        return ""
    share = report.deviance_explained
    return f"{report.deviance:.6g}" + ("" if share is None else f" ({share:.1%} explained)")


def _balance_line(report: AdditiveReport) -> str:
    if not report.fifths:
        return ""
    overall = f"{report.actual_over_expected:.3f} of expected"
    ratios = ", ".join(f"{part['actual_over_expected']:.2f}" for part in report.fifths)
    return (
        f"{overall} (from low to high predicted rate: {ratios})" if report.fifths[1:] else overall
    )


def _layout(report: AdditiveReport) -> ReportLayout:
    rows = [
        [shown_name(row["term"]), f"{row['importance']:.4g}", f"{row['degrees_of_freedom']:.1f}"]
        for row in report.terms
    ]
    weighted = not math.isclose(report.total_weight, report.rows_used)
    facts = {
        "rows used": f"{report.rows_used:,}"
        + (f" (counting as {report.total_weight:,.0f})" if weighted else ""),
        "exposure": shown_name(report.exposure or ""),
        "classes": ", ".join(shown_name(str(label)) for label in report.classes or ()),
        "constraints": "; ".join(map(shown_name, report.constraints))
        + (" (proved)" if report.certified else ""),
        "intercept": ", ".join(f"{value:.6g}" for value in report.intercept),
        "ceiling": "" if report.ceiling is None else f"{report.ceiling:.6g}",
        "parameters": f"{report.effective_degrees:.4g} (effective)",
        "residual SD": "" if report.residual_sd is None else f"{report.residual_sd:.6g}",
        "dispersion": "" if report.dispersion is None else f"{report.dispersion:.6g}",
        "deviance": _deviance_line(report),
        "actual": _balance_line(report),
    }
    power = "" if report.power is None else f" of power {report.power:g}"
    scale = {"identity": "the units of y", "log": "the logarithm of y"}.get(report.link, "log-odds")
    note = f"Importance is a term's standard deviation over the rows, in {scale}."
    kind = f"{report.family} family{power}, {report.link} link"
    kind = kind if report.quantile is None else f"quantile {report.quantile:g}"
    return ReportLayout(
        f"{shown_name(report.y)}: additive model, {kind}",
        [],
        [["term", "importance", "degrees of freedom"], *rows] if rows else [],
        {label: value for label, value in facts.items() if value},
        [],
        [note if rows else "No column varies, so the model is a constant."],
    )
