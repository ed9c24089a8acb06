"""A piece's own fit, before it is joined to its neighbours."""

from dataclasses import dataclass

from polytame.functions.pieces.basis import PieceBasis
from polytame.solve.automatic.scales import Scales
from polytame.solve.evidence.posterior import Posterior
from polytame.summary.summary import CurveSummary


@dataclass(frozen=True, eq=False)
class FittedPiece:
    """`summary` is of the piece's rows, in its variable, and `posterior` rests on those alone.

    Both are for y less the summary's offset, which all pieces share. A bridge has no rows, and a
    posterior so wide that its neighbours set its ends.
    """

    piece: PieceBasis
    summary: CurveSummary | None
    scales: Scales
    posterior: Posterior
