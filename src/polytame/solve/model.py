"""What the user asked for, checked."""

from dataclasses import dataclass
from typing import Any, NoReturn

from polytame.errors import InputError, Option
from polytame.inputs.weight_rules import WeightRule, rule_in
from polytame.noise.pinball import Quantile
from polytame.polynomial.checks import checked_basis, checked_choice, checked_degree
from polytame.priors.penalties import Penalty, Roughness
from polytame.solve.breakpoints import checked_pieces
from polytame.solve.constraints.stated import SHAPE_METHODS, CoefficientBounds, Constraints
from polytame.solve.counts.families import FAMILIES, CountFamily, Counts
from polytame.solve.distance.covariance import Covariance

METHODS = ("plain", "selected", "penalised", "automatic")
NAMED_LOSSES = ("squared", "huber", "minimax")
LOSSES = (*NAMED_LOSSES, "quantile")
NOISES = ("learned", "even")
DEGREE_LIMIT = 1_000
CONSTRAINED_DEGREE_LIMIT = 260
MINIMAX_DEGREE_LIMIT = 100
POWER_LIMIT = 60
SPLINE_DEGREE_LIMIT = 20
_PENALISED_DEGREE = 30


@dataclass(slots=True)
class Model:
    """`method` is one of `METHODS`. `degree` is the one given, if the method takes one.

    `noise` is one of `NOISES`, or None for a textbook curve whose intervals allow for learned noise
    if the residuals call for that.
    """

    method: str
    degree: int = 0
    basis: str = "bernstein"
    penalty: Penalty | None = None
    terms: tuple[int, ...] | None = None
    constraints: Constraints = ()
    shape_method: str = "exact"
    loss: str = "squared"
    noise: str | None = "even"
    quantile: float | None = None  # the probability, under that loss
    weight_rule: str | None = None  # one of `WEIGHT_RULES`, if the weights came from it
    breakpoints: tuple[float, ...] | None = ()  # the user's, in the axis's numbers; None to choose
    uncertain_x: bool = False
    correlated: tuple[str, ...] = ()  # of "x" and "y", those with a full covariance matrix
    family: str | None = None  # one of `FAMILIES`; constraints are then on the link's scale

    @property
    def count_family(self) -> CountFamily | None:
        return None if self.family is None else FAMILIES[self.family]

    @property
    def rule(self) -> WeightRule | None:
        return None if self.weight_rule is None else WeightRule.named(self.weight_rule)

    @property
    def is_unrestricted(self) -> bool:
        """Whether the curve is a bare polynomial, with no penalty, prior or constraint."""
        return self.method in ("plain", "selected") and not self.constraints

    @property
    def is_plain(self) -> bool:
        is_least_squares = self.loss == "squared" and self.family is None
        return self.is_unrestricted and is_least_squares and not self.breakpoints

    @property
    def chooses_smoothness(self) -> bool:
        return self.method != "plain" and (self.penalty is None or self.penalty.alpha is None)

    @property
    def has_stated_errors(self) -> bool:
        return self.uncertain_x or bool(self.correlated)

    @property
    def rereads(self) -> bool:
        """Whether no one summary, gathered as the rows stream by, could serve the solver."""
        return self.noise == "learned" or self.breakpoints != () or self.family is not None

    @property
    def working_basis(self) -> str:
        """The basis to solve in and store: the one whose coefficients are acted on, if any."""
        if any(isinstance(item, CoefficientBounds) for item in self.constraints):
            return self.basis
        if self.constraints and self.shape_method == "coefficients":
            return "bernstein"
        on_coefficients = self.penalty is not None and not isinstance(self.penalty, Roughness)
        return self.basis if on_coefficients else "chebyshev"

    def choose_loss(self, loss: Any) -> None:
        if isinstance(loss, Quantile):
            self.loss, self.quantile = "quantile", loss.q
        elif loss is Quantile or (isinstance(loss, str) and loss == "quantile"):
            raise InputError("A quantile needs its probability, as in pt.Quantile(0.9).")
        else:
            self.loss = checked_choice(loss, "loss", NAMED_LOSSES)
        if loss == "minimax" and (
            self.method not in ("plain", "selected") or self.degree > MINIMAX_DEGREE_LIMIT
        ):
            raise InputError(
                Option("loss", "minimax"),
                f" needs a degree up to {MINIMAX_DEGREE_LIMIT} or ",
                Option("degree", "select"),
                ", and takes no penalty.",
            )

    def choose_noise(self, noise: Any) -> None:
        """After the loss, since Huber's and minimax are themselves statements about the noise."""
        if isinstance(noise, Counts):
            self.family = noise.name
        elif isinstance(noise, str | type) and noise in (*FAMILIES, *FAMILIES.values()):
            raise InputError(Option("noise"), " for counts is pt.Binomial(trials) or pt.Poisson().")
        elif getattr(noise, "ndim", 0) == 2:
            raise InputError(Option("noise"), " takes a matrix as pt.Covariance(matrix).")
        elif noise is not None:
            self.noise = checked_choice(noise, "noise", NOISES)
        elif self.loss == "quantile":
            self.noise = "learned"
        elif self.loss == "squared":
            self.noise = "learned" if self.method == "automatic" else None
        if self.family and self.loss != "squared":
            raise InputError(
                "Counts are fitted by their likelihood. Leave out ", Option("loss"), "."
            )
        if noise == "learned" and self.loss in ("huber", "minimax"):
            raise InputError(
                Option("noise", "learned"),
                " chooses its own loss. Leave out ",
                Option("loss", self.loss),
                ".",
            )

    def state_errors(self, sigma_x: Any, noise: Any) -> None:
        """In place of `choose_noise`, where x is uncertain or y has a covariance matrix."""
        matrices = {"x": sigma_x, "y": noise}
        self.uncertain_x = sigma_x is not None
        self.correlated = tuple(
            name for name, m in matrices.items() if isinstance(m, Covariance) and m.is_correlated
        )
        if self.loss != "squared":
            option = "a quantile" if self.quantile else Option("loss")
            self.refuse_with_errors(option, "replaces their chi-squared")
        if not (noise is None or isinstance(noise, Covariance)):
            self.choose_noise(noise)
            if noise != "even":
                self.refuse_with_errors(Option("noise"), "describes errors in y alone")

    def refuse_with_errors(self, option: Option | str, reason: str) -> NoReturn:
        stated = Option("sigma_x") if self.uncertain_x else "A covariance matrix"
        raise InputError(
            stated, " states the errors, and cannot go with ", option, f", which {reason}. "
            "Leave one of them out.",
        )  # fmt: skip

    def choose_rule(self, weights: Any) -> WeightRule | None:
        """Keep the rule that the user's `weights` name, if they name one."""
        rule = rule_in(weights)
        self.weight_rule = None if rule is None else rule.name
        if rule is not None and rule.variable == "y" and self.quantile is not None:
            raise InputError(
                Option("weights", rule.name),
                " favours low readings, which would give another quantile. Leave it out.",
            )
        return rule

    def constrain(self, constraints: Constraints, shape_method: Any) -> None:
        self.shape_method = checked_choice(shape_method, "shape_method", SHAPE_METHODS)
        if constraints and self.degree > CONSTRAINED_DEGREE_LIMIT:
            raise InputError(
                Option("degree", self.degree),
                f" is above the limit of {CONSTRAINED_DEGREE_LIMIT} for a constrained fit. "
                "Use a lower degree.",
            )
        self.constraints = constraints

    def choose_pieces(self, pieces: Any) -> None:
        """Last, since most options are about one polynomial."""
        if pieces is None:
            pieces = "auto" if self.method == "automatic" else 1
        self.breakpoints = checked_pieces(pieces)
        if self.breakpoints is None and self.method != "automatic":
            raise InputError(
                Option("pieces", "auto"),
                " is for the automatic fit, which takes no degree, terms or penalty. Leave those "
                "out or, for a spline of a given degree, list the breakpoints.",
            )
        if self.breakpoints is None and self._need_of_one_polynomial():
            self.breakpoints = ()
        if self.breakpoints and (option := self._need_of_one_polynomial()):
            raise InputError(
                option,
                " is for one polynomial, and cannot go with ",
                Option("pieces"),
                ". Leave one of them out. Breakpoints with a degree give the least-squares "
                "spline, and with none a curve whose smoothness comes from the data.",
            )
        if self.breakpoints and self.degree > SPLINE_DEGREE_LIMIT:
            raise InputError(
                Option("degree", self.degree),
                f" is above the limit of {SPLINE_DEGREE_LIMIT} for a spline. Use a lower degree, "
                "or leave degree out.",
            )

    def _need_of_one_polynomial(self) -> Option | str | None:
        """The first option given that has no meaning for pieces."""
        needs: dict[Option | str, bool] = {
            Option("degree", "select"): self.method == "selected",
            Option("penalty"): self.penalty is not None,
            Option("terms"): self.terms is not None,
            "A covariance matrix": bool(self.correlated),
            Option("loss", "minimax"): self.loss == "minimax",
            Option("shape_method", "coefficients"): bool(self.constraints)
            and self.shape_method == "coefficients",
            "CoefficientBounds": any(isinstance(c, CoefficientBounds) for c in self.constraints),
        }
        return next((option for option, is_given in needs.items() if is_given), None)


def checked_model(degree: Any, basis: Any, penalty: Any, terms: Any) -> Model:
    basis = "bernstein" if basis is None else checked_basis(basis)
    if penalty is not None and not isinstance(penalty, Penalty):
        raise InputError(
            Option("penalty"),
            f" must be pt.Ridge(), pt.Difference() or pt.Roughness(), not {penalty!r}.",
        )
    if isinstance(degree, str):
        if degree != "select":
            raise InputError(Option("degree"), f' must be an integer or "select", not {degree!r}.')
        if penalty is not None or terms is not None:
            raise InputError(
                Option("degree", "select"), " chooses a plain fit, so it takes no penalty or terms."
            )
        return Model("selected", basis=basis)
    if terms is not None:
        terms = checked_terms(terms)
        degree = terms[-1] if degree is None else checked_degree(degree, POWER_LIMIT)
        if degree < terms[-1]:
            raise InputError(
                Option("terms", list(terms)),
                " goes past ",
                Option("degree", degree),
                ". Leave degree out.",
            )
        terms = None if len(terms) == degree + 1 else terms
    if degree is None and penalty is None:
        return Model("automatic", basis=basis)
    degree = _PENALISED_DEGREE if degree is None else checked_degree(degree, DEGREE_LIMIT)
    if penalty is None or penalty.alpha == 0:
        return Model("plain", degree, basis, None, terms)
    return Model("penalised", degree, basis, penalty, terms)


def checked_terms(terms: Any) -> tuple[int, ...]:
    if isinstance(terms, str) or not hasattr(terms, "__len__") or not len(terms):
        raise InputError(
            Option("terms"), f" must list at least one power, such as [0, 2, 4], not {terms!r}."
        )
    return tuple(sorted({checked_degree(power, POWER_LIMIT, "terms") for power in terms}))
