"""The evidence for a set of cuts, with each piece fitted as the automatic fit would."""

import bisect
import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polytame.arrays import Array, Domain, Indices
from polytame.functions.pieces.basis import Join, PieceBasis, PiecewiseBasis
from polytame.functions.warps import Logarithm
from polytame.kernels.threads import map_parts
from polytame.noise.autoregression import innovations
from polytame.priors.families import MOST_CYCLES
from polytame.solve.automatic.free import DEGREES
from polytame.solve.automatic.scales import Scales
from polytame.solve.pieces.fitted import FittedPiece, fitted_piece
from polytame.solve.pieces.joining import Meeting, meeting_of
from polytame.solve.pieces.search.descent import descended
from polytame.solve.pieces.search.proposal import Proposal
from polytame.solve.pieces.search.spacing import is_gap, logarithms_for
from polytame.summary.sorted import summarise_sorted

_MOST_SLIPS, _GROSS = 3, 4.0
_WILD = 5.0  # the scale of Cauchy's distribution, in standard deviations
_PLACES = (150, 10_000)  # the fewest and most that a cut is priced as a choice among
_REACH = 0.5  # of the range of its rows, by which a piece may pass them
_GAP_PRICE = 2.5  # in all, since a gap shows where its cut must be
_SOARING_PRICE = 1e3
_BLIP = 16  # cells
_WORTH_A_MOVE = 0.3
_FARTHEST_MOVE = 0.2  # of the piece that a corner moves into
_OUTSIDE_A_WINDOW = 8.0  # twice the log odds against the places that a jump's window leaves out


class Weigher:
    """A cut is a value of x, and a piece has the cells between two. The outermost are infinite."""

    def __init__(self, proposal: Proposal, domain: Domain) -> None:
        self._series = series = proposal.series
        self._domain, self._correlation = domain, proposal.correlation
        self._offset = float(np.median(series.y))
        self._scales = Scales(1.0, None, float(series.y.var() + 1 / series.weights.max()), True)
        self._waves, self._is_peak = proposal.waves, proposal.is_peak
        self._has_tails = proposal.slip_share > 0
        self._wild_share = 2 * proposal.slip_share + 0.2 / series.x.size
        self._cut_price = math.log(np.clip(series.rows.sum(), *_PLACES))
        self._clusters, self._u, self._edges = proposal.clusters, proposal.u, proposal.edges
        self._gaps, self._range = set(proposal.clusters), float(np.ptp(series.y)) or 1.0
        self._fitted = functools.cache(self._fitted_to)
        self.piece = functools.cache(self._piece)
        self._ends = functools.cache(self._ends_beside)

    def proposed_cuts(self) -> list[float]:
        """Each is midway between rows, unless a short piece would then reach far past its own."""
        series, edges = self._series, np.array(self._edges)
        last, first = series.high[edges[1:-1] - 1] / 2, series.low[edges[1:-1]] / 2
        reaches = _REACH * (series.high[edges[1:] - 1] / 2 - series.low[edges[:-1]] / 2)
        halves = np.clip((last + first) / 2, first - reaches[1:], last + reaches[:-1])
        self._gaps.update(edges[1:-1][first - last > reaches[1:] + reaches[:-1]].tolist())
        cuts = np.clip(2 * halves, 2 * last, np.nextafter(2 * first, -np.inf))
        return [-math.inf, *cuts.tolist(), math.inf]

    def improved(self, cuts: Sequence[float]) -> list[float]:
        """Cuts that do not pay go first, which spares moving them."""
        # The first fits depend on no others, so threads share them.
        merges = zip(cuts, cuts[1:], cuts[2:], strict=False)
        pairs = [(a, c) for a, b, c in merges if self._may_merge(a, b, c)]
        pairs += itertools.pairwise(cuts)
        map_parts(lambda pair: self.piece(*pair), pairs)
        cuts = self._without_blips(descended(cuts, self._removal))
        return descended(cuts, self._removal_or_move)

    def log_evidence(self, cuts: Sequence[float]) -> float:
        pieces = sum(self.piece(*pair).posterior.log_evidence for pair in itertools.pairwise(cuts))
        joins = [self._meeting(*cuts[k : k + 3]).log_factor for k in range(len(cuts) - 2)]
        return pieces + sum(joins) - self._cut_price * len(joins)

    def whole(self, degree: int) -> FittedPiece:
        """One polynomial in x."""
        return self._fitted(
            PieceBasis.chebyshev(self._domain, degree, None), 0, self._series.x.size
        )

    def layout(self, cuts: Sequence[float]) -> PiecewiseBasis:
        """With a bridge over each gap, which also takes in a lone x."""
        pieces: list[PieceBasis] = []
        joins, reached = [], self._domain[0]

        def bridge_to(x: float) -> None:
            nonlocal reached
            if x > reached:
                pieces.append(PieceBasis.chebyshev((reached, x), DEGREES[0], None))
                joins.append(Join("gap"))
                reached = x

        for index, pair in enumerate(itertools.pairwise(cuts)):
            fitted = self.piece(*pair)
            if fitted.is_bridge:
                if 0 < index < len(cuts) - 2:
                    bridge_to(float(self._series.high[self._cell(pair[0])]))
                continue
            bridge_to(fitted.piece.interval[0])
            pieces.append(fitted.piece)
            joins.append(
                self._join(*cuts[index : index + 3]) if pair[1] < math.inf else Join("gap")
            )
            reached = fitted.piece.interval[1]
        bridge_to(self._domain[1])
        return PiecewiseBasis(tuple(pieces), tuple(joins[:-1]))

    def _without_blips(self, cuts: list[float]) -> list[float]:
        """A short piece may not pay for its two cuts, though neither can go alone."""
        kept = cuts[:1]
        for cut in cuts[1:]:
            kept.append(cut)
            if len(kept) < 4:
                continue
            is_blip = self._cell(kept[-2]) - self._cell(kept[-3]) <= _BLIP and all(
                self._may_merge(kept[-4], inner, cut) for inner in kept[-3:-1]
            )
            if is_blip and self.log_evidence([kept[-4], cut]) > self.log_evidence(kept[-4:]):
                del kept[-3:-1]
        return kept

    def _may_merge(self, before: float, cut: float, after: float) -> bool:
        """A piece across a wide gap could soar in it, and one of many cycles would miss them."""
        cycles = max(self._waves, default=0.0) * (self._ends(after)[0] - self._ends(before)[1])
        return self._cell(cut) not in self._clusters and not cycles > MOST_CYCLES

    def _removal(self, before: float, cut: float, after: float) -> tuple[float, float | None]:
        if not self._may_merge(before, cut, after):
            return -math.inf, None
        return self.log_evidence([before, after]) - self.log_evidence([before, cut, after]), None

    def _removal_or_move(
        self, before: float, cut: float, after: float
    ) -> tuple[float, float | None]:
        """A corner lies where its sides meet, which a search by rows finds only roughly."""
        removal = self._removal(before, cut, after)
        kind, _, (step, slope), _ = self._meeting(before, cut, after)
        if kind not in ("corner", "jump") or removal[0] > 0:
            return removal
        low, high = (
            self.piece(before, cut).piece.interval[0],
            self.piece(cut, after).piece.interval[1],
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            place = float(cut - step / slope)
        cell = self._cell(place)
        is_near = _FARTHEST_MOVE * (low - cut) < place - cut < _FARTHEST_MOVE * (high - cut)
        if not (is_near and self._cell(before) + 1 < cell < self._cell(after) - 1):
            return removal
        gain = self.log_evidence([before, place, after]) - self.log_evidence([before, cut, after])
        return gain - _WORTH_A_MOVE, place

    def _meeting(self, before: float, cut: float, after: float) -> Meeting:
        if self._ends(cut)[0] != cut:
            return Meeting("gap", self._cut_price - _GAP_PRICE, np.zeros(2), np.zeros(2))
        return meeting_of(self.piece(before, cut), self.piece(cut, after))

    def _join(self, before: float, cut: float, after: float) -> Join:
        kind, _, (step, _), _ = self._meeting(before, cut, after)
        if kind != "jump":
            return Join(kind)
        series, cell = self._series, self._cell(cut)
        reach = int(min(_OUTSIDE_A_WINDOW / (step**2 * series.weights[cell]), series.x.size))
        first = max(cell - 1 - reach, self._cell(before))
        last = min(cell + reach, self._cell(after) - 1)
        return Join(kind, (float(series.high[first]), float(series.low[last])))

    def _cell(self, cut: float) -> int:
        """The first to its right."""
        return int(self._series.x.searchsorted(cut, "right"))

    def _ends_beside(self, cut: float) -> Domain:
        """Where the pieces on each side stop: at the cut or, beside a gap, just past their rows."""
        if math.isinf(cut):
            return self._domain[cut > 0], self._domain[cut > 0]
        series, cell = self._series, self._cell(cut)
        cluster = bisect.bisect(self._clusters, cell) - 1
        start, stop = self._clusters[cluster : cluster + 2]
        if cell not in self._gaps and not is_gap(self._u[start:stop], cell - start):
            return cut, cut
        low, high = float(series.high[cell - 1]), float(series.low[cell])
        return low, math.nextafter(high, -math.inf)

    def _piece(self, before: float, after: float) -> FittedPiece:
        """In x or a logarithm, whichever has the evidence."""
        start, stop = self._cell(before), self._cell(after)
        low, high = self._ends(before)[1], self._ends(after)[0]
        interval = (low, high) if stop - start > 1 else self._domain
        warps: list[Logarithm | None] = [
            None,
            *logarithms_for(self._series.x[start:stop], interval),
        ]
        pieces = [PieceBasis.chebyshev(interval, DEGREES[0], warp) for warp in warps]
        pieces[0] = replace(pieces[0], waves=self._waves)
        fits = [self._fitted(piece, start, stop) for piece in pieces]
        return max(fits, key=_log_evidence_of)

    def _fitted_to(self, piece: PieceBasis, start: int, stop: int) -> FittedPiece:
        """Without its few worst cells, if they are likelier to be slips."""
        cells, slips = np.arange(start, stop), 0.0
        best, errors = self._fitted_among(piece, cells)
        for _ in range(min(_MOST_SLIPS, cells.size - 4)):
            squares = np.sort(errors**2)
            if (
                squares[-1] < _GROSS**2
                or squares[-_MOST_SLIPS:].sum() < (squares.sum() - cells.size) / 3
            ):
                break
            worst = int(np.abs(errors).argmax())
            if worst in (0, cells.size - 1):  # it may belong to the next piece
                break
            if self._is_peak[cells[worst]]:
                break
            slips += float(_log_wild_density(errors[worst] ** 2, self._wild_share))
            cells = np.delete(cells, worst)
            fitted, errors = self._fitted_among(piece, cells, slips)
            if self._has_tails or np.abs(errors).max() < _GROSS:
                best = max(best, fitted, key=_log_evidence_of)
        return best

    def _fitted_among(
        self, piece: PieceBasis, cells: Indices, apart: float = 0.0
    ) -> tuple[FittedPiece, Array]:
        """With its standardised errors. `apart` is the log likelihood of the cells left out."""
        x, y, weights, *_ = self._series.taking(cells)
        u, correlation = piece.variable(x), self._correlation
        summary = summarise_sorted(piece.basis, u, y, weights, self._offset, correlation)
        fitted = fitted_piece(piece, summary, self._scales)
        posterior = fitted.posterior
        errors = (y - self._offset - piece.basis.evaluate(posterior.mean, u)) * np.sqrt(weights)
        # Large errors need not be normal, so that heavy tails are not taken for detail.
        squares = np.square(innovations(errors, correlation))
        squares = squares[(squares > 4) & ~self._is_peak[cells]] if self._has_tails else squares[:0]
        pardon = np.logaddexp(0.0, _log_wild_density(squares, self._wild_share) + squares / 2).sum()
        # Precise rows would outweigh the prior's own doubt of a curve that soars between them.
        soaring = max(float(np.hypot.reduce(posterior.mean[1:])) / self._range - 1, 0.0)
        evidence = posterior.log_evidence + float(pardon) + apart - _SOARING_PRICE * soaring
        return replace(fitted, posterior=replace(posterior, log_evidence=evidence)), errors


def _log_evidence_of(fitted: FittedPiece) -> float:
    return fitted.posterior.log_evidence


def _log_wild_density(squares: Array, share: float) -> Array:
    """Of errors from Cauchy's distribution, on the scale on which a normal one has −squares / 2."""
    return np.asarray(np.log(share * math.sqrt(2 / math.pi) * _WILD / (_WILD**2 + squares)))
