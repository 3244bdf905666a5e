"""Finds which run each part of a file belongs to, and measures how strong the evidence is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom

from affectrig.config.trigger_codes import PULSE_INTERVALS
from affectrig.data.recording import Times
from affectrig.store.imports import Piece
from affectrig_analysis.importing.alignment.markers import FileMarkers, SentMarkers
from affectrig_analysis.importing.alignment.matching import ClockFit, find_fits, nearest
from affectrig_analysis.importing.alignment.sample_loss import MIN_MATCHES, split_at_losses

DECISIVE, LIKELY, POSSIBLE = 1e-7, 1e-4, 1e-3
"""Thresholds for the probability that a pulse pattern matches as well as it does by chance."""
PATTERN_RESOLUTION = 0.03
"""A file with a longer sampling period than this cannot resolve a pulse pattern."""
MARGIN_SECONDS = 60.0
"""A fit is not extended further than this beyond the run's first and last markers."""
TRUSTED_SECONDS = 15.0
"""A fit may be extrapolated this far beyond its matches, however uncertain its slope is."""
MIN_MATCHED_SHARE = 0.3
"""The fraction of a source's markers that must match. Without it, a clock signal or noise would match anything."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Placement:
    """A match between the markers in one continuous span of a file and those that one run sent."""

    sent: SentMarkers
    markers: FileMarkers
    """All of the source's markers within the span, matched or not."""
    span: Span
    fit: ClockFit
    rival_matches: int
    """The number of matches of the best competing fit of the same markers, to any run."""

    def pulse_test(self, span: Span) -> tuple[float, int]:
        """Return the probability of matching this many pulses by chance, and the number expected in the span."""
        pulses = self.fit.to_file_clock(self.sent.pulses)
        pulses = pulses[(pulses >= span[0]) & (pulses <= span[1])]
        if not len(pulses):
            return 1.0, 0
        spread = 1.4826 * float(np.median(np.abs(self.fit.residuals)))
        within = min(max(2.5 * spread, self.markers.resolution / 2 + 0.0015), self.markers.tolerance)
        hits = int(np.sum(np.abs(self.markers.times[nearest(pulses, self.markers.times)] - pulses) <= within))
        # Another run's pattern is as dense as this one, and the file's markers may be denser still.
        nearby = np.searchsorted(self.markers.times, pulses + 0.5) - np.searchsorted(self.markers.times, pulses - 0.5)
        chance = min(2.4 * within * max(1 / float(np.mean(PULSE_INTERVALS)), float(np.median(nearby))), 0.9)
        # One hit is not counted, because a line can always be fitted through a single pulse.
        return float(binom.sf(hits - 2, len(pulses) - 1, chance)), len(pulses)

    @property
    def is_unique(self) -> bool:
        """Whether the fit has clearly more matches than any competing fit."""
        return self.rival_matches <= len(self.fit) - max(3, 0.15 * len(self.fit))

    @property
    def p_value(self) -> float:
        return self.pulse_test(self.span)[0]

    @property
    def is_decisive(self) -> bool:
        return self.p_value < DECISIVE

    def is_credible(self, alone: bool) -> bool:
        """Whether to accept the placement although its pulse pattern is not decisive.

        It needs many matches, no competing fit, and no missing pattern where one was sent. If it is `alone`, no other
        placement has identified the file, so it must account for the whole span.
        """
        span = self.span if alone else (self.fit.file_times[0] - 3, self.fit.file_times[-1] + 3)
        p_value, expected = self.pulse_test(span)
        matches, total = len(self.fit), int(np.sum((self.markers.times >= span[0]) & (self.markers.times <= span[1])))
        is_unambiguous = self.is_unique or p_value < LIKELY
        has_its_pattern = expected < 8 or p_value < POSSIBLE
        return matches >= MIN_MATCHES and is_unambiguous and 2 * matches >= total and has_its_pattern

    def sections(self, taken: list[ClockFit]) -> list[ClockFit]:
        """Return one fit per section between sample losses, using only the markers that `taken` does not cover."""
        times, middle = self.markers.times, self.fit.file_times[len(self.fit) // 2]
        if any(fit.file_times[0] <= middle <= fit.file_times[-1] for fit in taken):
            return []
        start = max((fit.file_times[-1] for fit in taken if fit.file_times[-1] < middle), default=-np.inf)
        end = min((fit.file_times[0] for fit in taken if fit.file_times[0] > middle), default=np.inf)
        free = times[(times > start) & (times < end)]
        return split_at_losses(self.fit, free, self.sent.times, self.markers.resolution)

    def piece(self, fit: ClockFit, after_another: bool, before_another: bool) -> Piece:
        """Turn a fit into a stored piece. Next to another fit to the same run, the piece ends at its last match."""
        residuals = 1000 * np.abs(fit.residuals)
        return Piece(
            run=self.sent.run,
            start=fit.file_times[0] if after_another else self._limit(fit, -1),
            end=fit.file_times[-1] if before_another else self._limit(fit, +1),
            offset=fit.offset,
            slope=fit.slope,
            markers=len(fit),
            residual_ms=round(float(np.sqrt(np.mean(residuals**2))), 2),
            worst_ms=round(float(residuals.max()), 2),
        )

    def _limit(self, fit: ClockFit, side: int) -> float:
        """Return the file time up to which the fit holds, before its first match (side -1) or after its last (+1)."""
        end = int(side > 0)
        edge, sent = float(fit.file_times[-end]), fit.to_file_clock(self.sent.times)

        def beyond(times: Times) -> int:
            is_past_edge = side * (times - edge) > self.markers.tolerance
            return int(np.sum(is_past_edge & (side * (times - self.span[end]) <= 0)))

        # If both the file and the run have unmatched markers beyond the edge, the recording was paused there.
        if beyond(sent) >= 3 and beyond(self.markers.times) >= 3:
            return edge
        trusted = max(max(0.002, self.markers.resolution) / 3 / fit.slope_error, TRUSTED_SECONDS)
        limits = (self.span[end], float(sent[-end]) + side * MARGIN_SECONDS, edge + side * trusted)
        return min(limits) if side > 0 else max(limits)


def place(candidates: list[FileMarkers], span: Span, links: list[SentMarkers]) -> list[Placement]:
    """Return the placements of the marker source that matches best. One span of a file can cover several runs."""
    options = [_place_source(markers, span, links) for markers in candidates]
    return max(options, key=lambda found: sum(len(p.fit) for p in found if p.is_decisive or p is found[0]), default=[])


def _place_source(markers: FileMarkers, span: Span, links: list[SentMarkers]) -> list[Placement]:
    """Take the best fit, remove the markers that it covers, and repeat with the rest."""
    in_span = (markers.times >= span[0] - markers.tolerance) & (markers.times <= span[1])
    markers = replace(markers, times=markers.times[in_span])
    if markers.resolution > PATTERN_RESOLUTION:
        links = [SentMarkers(sent.run, np.setdiff1d(sent.times, sent.pulses), np.zeros(0)) for sent in links]
    placements: list[Placement] = []
    remaining = markers.times
    for _ in range(len(links) + 5):
        fits = [
            (fit, sent)
            for sent in links
            for fit in find_fits(remaining, sent.times, markers.tolerance, markers.resolution)
        ]
        fits = [(fit, sent) for fit, sent in fits if len(fit) >= MIN_MATCHED_SHARE * _count_within(remaining, fit)]
        fits.sort(key=lambda pair: (-len(pair[0]), np.abs(pair[0].residuals).mean()))
        sparse_fits = sum(2 * len(p.fit) < _count_within(markers.times, p.fit) for p in placements)
        if not fits or len(fits[0][0]) < 5 or sparse_fits > 1:
            break  # what is left matches only by chance
        best, sent = fits[0]
        rivals = (len(fit) for fit, other in fits if _competes(fit, best, other.run == sent.run, markers.tolerance))
        placements.append(Placement(sent, markers, span, best, max(rivals, default=0)))
        remaining = remaining[(remaining < best.file_times[0]) | (remaining > best.file_times[-1])]
    return placements


def _count_within(times: Times, fit: ClockFit) -> int:
    return int(np.sum((times >= fit.file_times[0]) & (times <= fit.file_times[-1])))


def _competes(fit: ClockFit, best: ClockFit, same_run: bool, tolerance: float) -> bool:
    """Whether a fit explains the same markers differently. A fit to another link of the same run does not."""
    middle = len(fit) // 2
    same_line = same_run and best.agrees_with(fit.file_times[middle], fit.run_times[middle], 0.1 + 2 * tolerance)
    return not same_line and bool(best.file_times[0] <= fit.file_times[middle] <= best.file_times[-1])
