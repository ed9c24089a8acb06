"""The fits that a study compares, grouped by the work that they share."""

import math
import reprlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.curve.fit import Fit
from polytame.curve.fitting import fit
from polytame.errors import InputError
from polytame.kernels.paths import ridge_paths
from polytame.polynomial.basis import BASES, Basis
from polytame.solve.penalties import Penalty, Roughness, log_unit
from polytame.studies.checks import checked_choices, checked_list
from polytame.studies.table import Table

ALPHAS = frozen(np.geomspace(1e-8, 1e2, 64))
_WORST_CONDITION = 1e11


@dataclass(frozen=True)
class Path:
    """One basis at many fixed strengths, in standard form.

    The coefficients in `basis` are held·u + free·w, and the penalty is ridge·‖u‖².
    """

    name: str
    alphas: Array
    basis: Basis
    held: Array
    free: Array
    ridges: Array

    @classmethod
    def of(cls, name: str, basis: Basis, penalty: Penalty | None, alphas: Array) -> "Path":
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
        held, free = directions[: len(sizes)].T / sizes, directions[len(sizes) :].T
        return cls(name, alphas, basis, held, free, ridges)

    def require(self, distinct: int) -> None:
        """Refuse samples with too few distinct x for the part that no penalty holds."""
        if distinct < (needed := self.free.shape[1]):
            raise InputError(
                f"At alpha {self.alphas[0]:g}, {needed} coefficients are free, but a fit has only "
                f"{distinct} distinct x values. Use more points, a lower degree or order, or "
                "alphas above 0."
            )

    def solve(self, designs: Array, targets: Array, readout: Array) -> Array:
        """readout·coefficients, by strength and problem, for stacks of rows in `basis`."""
        held, outputs = designs @ self.held, (readout @ self.held).T
        if not self.free.size:
            return ridge_paths(held, targets, self.ridges) @ outputs
        # For any u the best w is a plain fit, so the free curves are projected out first.
        both = np.concatenate([held, targets[..., None]], axis=2)
        q, r = np.linalg.qr(designs @ self.free)
        overlaps = q.swapaxes(1, 2) @ both
        both -= q @ overlaps
        taken = (readout @ self.free @ np.linalg.solve(r, overlaps)).swapaxes(1, 2)
        u = ridge_paths(both[..., :-1].copy(), both[..., -1].copy(), self.ridges)
        moved = (u.swapaxes(0, 1) @ (outputs - taken[:, :-1])).swapaxes(0, 1)
        return np.asarray(moved + taken[:, -1])


@dataclass(frozen=True)
class Tuned:
    """A fit that chooses its own strength, and so is made anew for each sample."""

    name: str
    options: dict[str, Any]

    @property
    def alphas(self) -> Array:
        return np.array([math.nan])

    def fit(self, x: Array, y: Array) -> Fit:
        return fit(x, y, **self.options)


Contender = Path | Tuned


def checked_contenders(
    bases: Any, alphas: Any, penalty: Any, degree: int, domain: Domain
) -> list[Contender]:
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
    contenders: list[Contender] = []
    for name in checked_choices(bases, "bases", (*BASES, "automatic")):
        if name == "automatic":
            contenders.append(Tuned(name, {}))
            continue
        for run in runs:
            if run[0] is None:
                contenders.append(Tuned(name, tuning | {"basis": name}))
            else:
                contenders.append(
                    Path.of(name, working, penalty if run[0] else None, np.array(run))
                )
    return contenders


def tabulated(contenders: list[Contender], names: str, measures: list[Array]) -> Table:
    """A row for each basis and strength. Each contender's measures have a column for each name."""
    return Table(
        basis=[contender.name for contender in contenders for _ in contender.alphas],
        alpha=np.concatenate([contender.alphas for contender in contenders]),
        **dict(zip(names.split(), np.concatenate(measures).T, strict=True)),
    )


def least_rows(table: Table, score: Array) -> list[int]:
    """The position of each basis's row with the least score."""
    groups = (np.flatnonzero(table["basis"] == name) for name in dict.fromkeys(table["basis"]))
    return [int(rows[score[rows].argmin()]) for rows in groups]
