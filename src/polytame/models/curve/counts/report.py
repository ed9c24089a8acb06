"""What a report says of counts."""

from dataclasses import dataclass

from polytame.models.curve.coefficients import noise_sd
from polytame.models.curve.counts.predictor import family_of
from polytame.models.curve.state import Curve
from polytame.solve.constraints.stated import Bounds, Through, describe
from polytame.solve.counts.checks import on_mean_scale

_MEANS = {"logit": "y = 1 / (1 + exp(-eta))", "log": "y = exp(eta)"}


@dataclass(frozen=True)
class CountReport:
    """`pearson` is the chi-squared that tests for overdispersion; None if the rows cannot."""

    family: str
    link: str
    meaning: str
    deviance: float
    null_deviance: float
    freedom: float
    dispersion: float
    pearson: float | None
    pearson_freedom: float | None
    pearson_p_value: float | None
    separated: bool

    def facts(self) -> dict[str, str]:
        facts = {"scale": self.meaning}
        facts["deviance"] = (
            f"{self.deviance:.6g} on {self.freedom:.6g} degrees of freedom "
            f"({self.null_deviance:.6g} for a constant)"
        )
        if self.pearson is not None:
            facts["chi-squared"] = (
                f"{self.pearson:.6g} on {self.pearson_freedom:.4g} degrees of freedom, "
                f"p = {self.pearson_p_value:.3g}"
            )
        return facts


def count_report_of(curve: Curve) -> CountReport | None:
    if curve.counts is None:
        return None
    family, statistics, test = family_of(curve), curve.statistics, curve.counts.heterogeneity
    p_value = test.p_value
    return CountReport(
        family.name,
        family.link.name,
        f"y is the {family.mean_name}; the polynomial, eta, is the {family.predictor_name}",
        statistics.residual_norm**2,
        statistics.total_norm**2,
        max(statistics.rows_used - statistics.effective_degrees, 0.0),
        test.dispersion,
        None if p_value is None else test.value,
        None if p_value is None else test.freedom,
        p_value,
        curve.counts.is_separated,
    )


def noise_description(curve: Curve) -> str:
    name, dispersion = family_of(curve).__name__, noise_sd(curve) ** 2
    name = name if name == "Poisson" else name.lower()
    return name if dispersion == 1 else f"{name}, overdispersed by a factor of {dispersion:.3g}"


def noise_details(curve: Curve) -> list[str]:
    assert curve.counts is not None
    sentences = []
    if curve.counts.heterogeneity.is_significant:
        sentences.append(
            "The counts scatter about the curve by more than chance allows, so standard errors "
            f"and bands are {noise_sd(curve):.3g} times as wide. A curve of the wrong form can "
            "cause that too."
        )
    if curve.counts.is_separated:
        sentences.append(
            "The counts are separated: no finite curve is the likeliest. This is Firth's "
            "bias-reduced fit, whose steepness the rows bound only from below."
        )
    if curve.counts.leap:
        low, high = map(curve.axis.show, curve.counts.leap)
        sentences.append(
            f"The counts leap between none and all from x = {low} to {high}. They cannot show "
            "where in that gap the curve does so, and intervals take in all of it."
        )
    return sentences


def with_link(curve: Curve, formula: list[str]) -> list[str]:
    """Lines that give the predictor as y, made to give the mean."""
    if curve.counts is None or not formula:
        return formula
    lines = [line.replace("y = ", "eta = ", 1) for line in formula]
    return [_MEANS[family_of(curve).link.name], *lines]


def constraint_texts(curve: Curve) -> list[str]:
    """As the user gave them. For counts, those that hold only for the predictor name it."""
    family, texts = curve.model.count_family, []
    for item in curve.model.constraints:
        stated = item if family is None else on_mean_scale(family, item)
        text = describe(stated, curve.axis, curve.polynomial.domain)
        is_value = isinstance(item, Bounds) or (isinstance(item, Through) and not item.derivative)
        is_trend = text.startswith(("increasing", "decreasing"))
        texts.append(text if family is None or is_value or is_trend else f"eta {text}")
    return texts
