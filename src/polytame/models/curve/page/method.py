"""How a curve was fitted and checked, in words that a reader of the page can follow up."""

from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.models.curve.checking import check_of
from polytame.models.curve.diagnostics.residuals import FALSE_ALARMS, has_noise
from polytame.models.curve.report.layout import Report
from polytame.models.curve.state import Curve

_CRITERIA = {
    "squared": "by least squares",
    "huber": "by Huber's loss, under which large residuals count less than in least squares",
    "minimax": "so that its largest error is least",
}


def method_of(curve: Curve, report: Report) -> tuple[str, ...]:
    paragraphs = [
        [_form(curve), _weighting(curve), _constraints(report), _short_formula(report)],
        _uncertainty(curve),
        _checks(report),
        [_limits(report)],
    ]
    return tuple(filter(None, (" ".join(filter(None, each)) for each in paragraphs)))


def _form(curve: Curve) -> str:
    if curve.simplification is not None:
        original, error = curve.simplification
        return (
            f"{_form(original)} It was then shortened to degree {curve.polynomial.degree}, which "
            f"moved it by at most {error:.2g}. Intervals are those of the original, and "
            "standard uncertainties add the distance between the two in quadrature."
        )
    model, axis, statistics = curve.model, curve.axis, curve.statistics
    count, degree = len(PiecewiseBasis.of(curve.polynomial.frame).pieces), curve.polynomial.degree
    variable = "ln x" if axis.log else f"x ({axis.meaning})" if axis.meaning else "x"
    rows, criterion = f"{statistics.rows_used:,} rows", _criterion(curve)
    if model.method == "automatic":
        form = f"A curve of {count:,} polynomial pieces" if count > 1 else "A polynomial"
        text = (
            f"{form} in {variable} was fitted to {rows} {criterion}, under a prior on its "
            "smoothness that the rows chose by their marginal likelihood. It has "
            f"{statistics.effective_degrees:.1f} effective parameters."
        )
    else:
        form = f"A spline of {count:,} pieces" if count > 1 else "A polynomial"
        text = f"{form} of degree {degree} in {variable} was fitted to {rows} {criterion}."
    if model.method == "selected":
        text += " That is the lowest degree which no higher one improves on significantly."
    if model.terms:
        text += f" It has only the powers {', '.join(map(str, model.terms))}."
    if model.penalty is not None and statistics.alpha is not None:
        chosen = ", chosen from the rows," if model.penalty.alpha is None else ""
        name = type(model.penalty).__name__.lower()
        text += (
            f" A {name} penalty of strength {statistics.alpha:.4g}{chosen} was added to the loss."
        )
    if curve.function.control is not None:
        text += (
            " The curve is that of the doses alone. Its level at x = 0 is set apart from them"
            f"{f', by {statistics.controls:,} more rows' * bool(statistics.controls)}."
        )
    elif (dose := curve.axis.least_dose) is not None:
        text += (
            f" Below {dose:.12g} the scale is squeezed, so that x = 0 counts as "
            f"{curve.axis.squeeze[0]:.4g}."
        )
    return text + " The arithmetic was exact." * (curve.rational is not None)


def _criterion(curve: Curve) -> str:
    model = curve.model
    if (family := model.count_family) and curve.counts:
        method = "Firth's penalised" if curve.counts.is_separated else "maximum"
        return f"of {family.name} counts by {method} likelihood, as the {family.predictor_name}"
    if model.quantile is not None:
        return (
            f"by the pinball loss, so that a share of {model.quantile:.12g} of readings lie below"
        )
    if model.uncertain_x:
        return (
            "by least generalised distance, which allows for the errors of both x and y, as in "
            "ISO/TS 28037 and ISO 6143"
        )
    return "by generalised least squares" if model.correlated else _CRITERIA[model.loss]


def _weighting(curve: Curve) -> str:
    if curve.has_link:
        return ""
    if matrices := " and ".join(curve.model.correlated):
        return (
            f"A full covariance matrix was given for {matrices}; the data list only its diagonal."
        )
    if curve.model.uncertain_x and curve.statistics.weighting != "weights":
        return ""
    if curve.model.rule is not None:
        return f"Each row had the weight {curve.model.rule.name}."
    if curve.statistics.weighting == "sigma":
        return "Each row was weighted by the inverse square of its stated standard deviation."
    if curve.statistics.weighting == "weights":
        return "Each row had its stated weight."
    if curve.learned is not None:
        return "The noise was learned from the rows, which were weighted to suit it."
    return "All rows had the same weight."


def _constraints(report: Report) -> str:
    if not report.constraints:
        return ""
    proof = " Shapes and bounds were proved in rational arithmetic." * bool(report.certified)
    return f"The curve was held to these constraints: {'; '.join(report.constraints)}.{proof}"


def _short_formula(report: Report) -> str:
    if report.simplified is None or not report.simplified.error:
        return ""
    return "The formula is a short one close to that fit; values and residuals are the fit's own."


def _uncertainty(curve: Curve) -> list[str]:
    if not has_noise(curve) or curve.model.loss == "minimax":
        return []
    reference = check_of(curve).refit or curve
    if curve.counts is not None:
        factor = curve.counts.heterogeneity.dispersion
        source = "Uncertainties follow from the variance of such counts"
        source += f", times the overdispersion of {factor:.3g} that they show" * (factor > 1) + "."
    elif curve.model.quantile is not None:
        source = "Uncertainties follow from how densely the rows lie about the curve."
    elif curve.model.uncertain_x:
        source = "Uncertainties follow from those stated for x"
        source += " and y." if curve.sigma_stands else ", and from the scatter that is left in y."
    elif reference.sigma_stands:
        source = "Uncertainties follow from those stated for y."
    elif reference.learned is not None:
        source = "Uncertainties of values follow from the noise that the residuals show."
    else:
        source = "Uncertainties follow from the scatter of the residuals."
    is_bayesian = curve.model.method in ("automatic", "penalised")
    return [
        source,
        "They are posterior standard deviations." * is_bayesian,
        "They take x to be exact." * (not curve.model.uncertain_x),
        "They hold no error that all the rows share, such as a bias of the reference."
        * (not curve.model.correlated),
    ]


def _checks(report: Report) -> list[str]:
    texts = []
    if report.lack_of_fit is not None:
        texts.append("Lack of fit was tested against the pure error of rows with the same x.")
    if report.influential_rows is not None:
        texts.append(
            "A row is an outlier if its residual is too large for the noise, at a risk of "
            f"{FALSE_ALARMS:.0%} for the whole table. It is influential if it also moves the curve "
            "by more than one standard uncertainty. A row of high leverage all but decides the "
            "curve at its x."
        )
    if report.contradicted_shapes is not None:
        texts.append("Shapes and bounds were tested on the rows in stretches of x.")
    return texts


def _limits(report: Report) -> str:
    if (limits := report.limits) is None:
        return ""
    readings = (
        "one reading" if limits.replicates == 1 else f"a mean of {limits.replicates} readings"
    )
    return (
        f"The limits of x follow the calibration method of DIN 32645, for {readings}, and have a "
        f"meaning if x is an amount that is 0 in a blank. A blank passes the decision limit, at "
        f"y = {limits.critical_y:.4g}, with a chance of {limits.alpha:g}. At the detection limit, "
        f"readings fall short of that with a chance of {limits.beta:g}. At the quantification "
        f"limit, the {100 * (1 - limits.alpha):.10g}% interval of x reaches x/{limits.k:g} to each "
        "side."
    )
