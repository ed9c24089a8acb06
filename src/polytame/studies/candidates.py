"""The fits that a study compares, grouped by the work that they share."""

import math
import reprlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.errors import InputError
from polytame.kernels.solvers.ridges import ridge_paths
from polytame.models.curve.fit import Fit
from polytame.models.curve.fitting import fit
from polytame.polynomial.basis import BASES, Basis
from polytame.priors.penalties import Penalty, Roughness, log_unit
from polytame.studies.checks import checked_choices, checked_list
from polytame.studies.table import StudyTable

ALPHAS = frozen(np.geomspace(1e-8, 1e2, 64))
_WORST_CONDITION = 1e11


@dataclass(frozen=True)
class RidgePath:
    """One basis at many fixed strengths, in the standard form of Tikhonov regularisation.

    The coefficients in `basis` are penalised·u + null_space·w, and the penalty is ridge·‖u‖².
    """

    name: str
    alphas: Array
    basis: Basis
    penalised: Array
    null_space: Array
    ridges: Array

    @classmethod
    def of(cls, name: str, basis: Basis, penalty: Penalty | None, alphas: Array) -> "RidgePath":
        # A fit that is the same in every basis is made in the best conditioned one.
        if penalty is not None and not isinstance(penalty, Roughness):
            basis = replace(basis, name=name)
        if penalty is None or not len(matrix := penalty.matrix(basis)):
            every = np.eye(basis.degree + 1)
            return cls(name, alphas, basis, every[:, :0], every, alphas)
        _, sizes, directions = np.linalg.svd(matrix)
        if sizes[0] > _WORST_CONDITION * sizes[-1]:
            raise InputError(
                f"A penalty of so high an order cannot be studied in float64 at degree "
                f"{basis.degree}. Use a lower order or degree."
            )
        ridges = np.exp(np.clip(np.log(alphas) + log_unit(penalty, basis), -450, 450))
        penalised, null_space = directions[: len(sizes)].T / sizes, directions[len(sizes) :].T
        return cls(name, alphas, basis, penalised, null_space, ridges)

    def require_distinct(self, distinct: int) -> None:
        """Refuse samples with too few distinct x for the part that no penalty holds."""
        if distinct < (needed := self.null_space.shape[1]):
            raise InputError(
                f"At alpha {self.alphas[0]:g}, {needed} coefficients are free, but a fit has only "
                f"{distinct} distinct x values. Use more points, a lower degree or order, or "
                "alphas above 0."
            )

    def solve(self, designs: Array, targets: Array, readout: Array) -> Array:
        """readout·coefficients, by strength and problem, for stacks of rows in `basis`."""
        penalised, outputs = designs @ self.penalised, (readout @ self.penalised).T
        if not self.null_space.size:
            return ridge_paths(penalised, targets, self.ridges) @ outputs
        # For any u the best w is a plain fit, so the null space is projected out first.
        both = np.concatenate([penalised, targets[..., None]], axis=2)
        q, r = np.linalg.qr(designs @ self.null_space)
        projections = q.swapaxes(1, 2) @ both
        both -= q @ projections
        taken = (readout @ self.null_space @ np.linalg.solve(r, projections)).swapaxes(1, 2)
        u = ridge_paths(both[..., :-1].copy(), both[..., -1].copy(), self.ridges)
        moved = (u.swapaxes(0, 1) @ (outputs - taken[:, :-1])).swapaxes(0, 1)
        return np.asarray(moved + taken[:, -1])


@dataclass(frozen=True)
class TunedFit:
    """A fit that chooses its own strength, and so is made anew for each sample."""

    name: str
    options: dict[str, Any]

    @property
    def alphas(self) -> Array:
        return np.array([math.nan])

    def fit(self, x: Array, y: Array) -> Fit:
        return fit(x, y, **self.options)


Candidate = RidgePath | TunedFit


def checked_candidates(
    bases: Any, alphas: Any, penalty: Any, degree: int, domain: Domain
) -> list[Candidate]:
    """In the order of the table's rows: by basis, then by the alphas as given."""
    if not isinstance(penalty, Penalty):
        raise InputError(
            "penalty must be pt.Ridge(), pt.Difference() or pt.Roughness(), "
            f"not {reprlib.repr(penalty)}."
        )
    if alphas is None:
        alphas = ALPHAS if penalty.alpha is None else penalty.alpha
    runs: list[list[Any]] = []  # neighbouring positive strengths share their work
    for alpha in (replace(penalty, alpha=a).alpha for a in checked_list(alphas, "alphas")):
        if alpha and runs and runs[-1][0]:
            runs[-1].append(alpha)
        else:
            runs.append([alpha])

    working = Basis("chebyshev", degree, domain)
    tuning = {"degree": degree, "domain": domain, "penalty": replace(penalty, alpha=None)}
    candidates: list[Candidate] = []
    for name in checked_choices(bases, "bases", (*BASES, "automatic")):
        if name == "automatic":
            candidates.append(TunedFit(name, {}))
            continue
        for run in runs:
            if run[0] is None:
                candidates.append(TunedFit(name, tuning | {"basis": name}))
            else:
                candidates.append(
                    RidgePath.of(name, working, penalty if run[0] else None, np.array(run))
                )
    return candidates


def tabulated(candidates: list[Candidate], names: str, measures: list[Array]) -> StudyTable:
    """A row for each basis and strength. Each candidate's measures have a column for each name."""
    return StudyTable(
        basis=[candidate.name for candidate in candidates for _ in candidate.alphas],
        alpha=np.concatenate([candidate.alphas for candidate in candidates]),
        **dict(zip(names.split(), np.concatenate(measures).T, strict=True)),
    )


def least_rows(table: StudyTable, score: Array) -> list[int]:
    """The position of each basis's row with the least score."""
    groups = (np.flatnonzero(table["basis"] == name) for name in dict.fromkeys(table["basis"]))
    return [int(rows[score[rows].argmin()]) for rows in groups]
