"""Finds where in a session's runs each stretch of a file lies, and how sure that is."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom

from affectrig.config.trigger_codes import PULSE_INTERVALS
from affectrig.data.recording import Times
from affectrig.store.imports import Piece
from affectrig_analysis.importing.alignment.marks import Marks, Sent
from affectrig_analysis.importing.alignment.matching import Fit, find_fits, nearest
from affectrig_analysis.importing.alignment.steps import LEAST_MATCHES, follow_steps

DECISIVE, LIKELY, POSSIBLE = 1e-7, 1e-4, 1e-3
"""Chances that a pulse pattern matches as well as it does by luck."""
PATTERN_RESOLUTION = 0.03
"""A file that is sampled more coarsely cannot hold a pulse pattern."""
MARGIN_SECONDS = 60.0
TRUSTED_SECONDS = 15.0
LEAST_SHARE = 0.3
"""Of a line's marks, at least this share must be ours. A clock or a noisy line matches anything."""

Span = tuple[float, float]


@dataclass(frozen=True)
class Placement:
    sent: Sent
    marks: Marks
    """All of them in this span."""
    span: Span
    fit: Fit
    rival: int
    """The matches of the next best way to lay these marks on any run."""

    def luck(self, span: Span) -> tuple[float, int]:
        """The chance of matching this many pulses by luck, and how many the file should hold in this time."""
        pulses = self.fit.to_theirs(self.sent.pulses)
        pulses = pulses[(pulses >= span[0]) & (pulses <= span[1])]
        if not len(pulses):
            return 1.0, 0
        spread = 1.4826 * float(np.median(np.abs(self.fit.residuals)))
        within = min(max(2.5 * spread, self.marks.resolution / 2 + 0.0015), self.marks.tolerance)
        hits = int(np.sum(np.abs(self.marks.times[nearest(pulses, self.marks.times)] - pulses) <= within))
        # Another run's pattern is as dense as ours, and the file's own marks may be denser still.
        nearby = np.searchsorted(self.marks.times, pulses + 0.5) - np.searchsorted(self.marks.times, pulses - 0.5)
        chance = min(2.4 * within * max(1 / float(np.mean(PULSE_INTERVALS)), float(np.median(nearby))), 0.9)
        # The line can always be laid through one pulse.
        return float(binom.sf(hits - 2, len(pulses) - 1, chance)), len(pulses)

    @property
    def is_unique(self) -> bool:
        return self.rival <= len(self.fit) - max(3, 0.15 * len(self.fit))

    @property
    def chance(self) -> float:
        return self.luck(self.span)[0]

    @property
    def is_decisive(self) -> bool:
        return self.chance < DECISIVE

    def is_credible(self, alone: bool) -> bool:
        """Without a decisive pattern: many matches, in one way only, and no pattern missing that should be there.

        If it is `alone`, nothing else vouches for the file, so it must explain all of its span.
        """
        span = self.span if alone else (self.fit.theirs[0] - 3, self.fit.theirs[-1] + 3)
        luck, expected = self.luck(span)
        matches, marks = len(self.fit), int(np.sum((self.marks.times >= span[0]) & (self.marks.times <= span[1])))
        pinned = self.is_unique or luck < LIKELY
        return matches >= LEAST_MATCHES and pinned and 2 * matches >= marks and (expected < 8 or luck < POSSIBLE)

    def lines(self, taken: list[Fit]) -> list[Fit]:
        """Its stretches between unseen losses, among the marks that these other lines leave."""
        times, middle = self.marks.times, self.fit.theirs[len(self.fit) // 2]
        if any(fit.theirs[0] <= middle <= fit.theirs[-1] for fit in taken):
            return []
        start = max((fit.theirs[-1] for fit in taken if fit.theirs[-1] < middle), default=-np.inf)
        end = min((fit.theirs[0] for fit in taken if fit.theirs[0] > middle), default=np.inf)
        return follow_steps(self.fit, times[(times > start) & (times < end)], self.sent.times, self.marks.resolution)

    def piece(self, fit: Fit, after_another: bool, before_another: bool) -> Piece:
        """Towards another line on the same run, nothing beyond the last match can be trusted."""
        residuals = 1000 * np.abs(fit.residuals)
        return Piece(
            run=self.sent.run,
            start=fit.theirs[0] if after_another else self._limit(fit, -1),
            end=fit.theirs[-1] if before_another else self._limit(fit, +1),
            offset=fit.offset,
            slope=fit.slope,
            markers=len(fit),
            residual_ms=round(float(np.sqrt(np.mean(residuals**2))), 2),
            worst_ms=round(float(residuals.max()), 2),
        )

    def _limit(self, fit: Fit, side: int) -> float:
        """How far before the first match, or after the last, the line still holds."""
        end = int(side > 0)
        edge, sent = float(fit.theirs[-end]), fit.to_theirs(self.sent.times)

        def beyond(times: Times) -> int:
            return int(np.sum((side * (times - edge) > self.marks.tolerance) & (side * (times - self.span[end]) <= 0)))

        # Markers on both sides that do not match each other mean that the file was paused there.
        if beyond(sent) >= 3 and beyond(self.marks.times) >= 3:
            return edge
        trusted = max(max(0.002, self.marks.resolution) / 3 / fit.slope_error, TRUSTED_SECONDS)
        limits = (self.span[end], float(sent[-end]) + side * MARGIN_SECONDS, edge + side * trusted)
        return min(limits) if side > 0 else max(limits)


def place(candidates: list[Marks], span: Span, links: list[Sent]) -> list[Placement]:
    """By whichever of the file's markers match best. One stretch of a file can hold several runs."""
    options = [_place_marks(marks, span, links) for marks in candidates]
    return max(options, key=lambda found: sum(len(p.fit) for p in found if p.is_decisive or p is found[0]), default=[])


def _place_marks(marks: Marks, span: Span, links: list[Sent]) -> list[Placement]:
    marks = replace(marks, times=marks.times[(marks.times >= span[0] - marks.tolerance) & (marks.times <= span[1])])
    if marks.resolution > PATTERN_RESOLUTION:
        links = [Sent(sent.run, np.setdiff1d(sent.times, sent.pulses), np.zeros(0)) for sent in links]
    placements: list[Placement] = []
    left = marks.times
    for _ in range(len(links) + 5):
        fits = [(fit, sent) for sent in links for fit in find_fits(left, sent.times, marks.tolerance, marks.resolution)]
        fits = [(fit, sent) for fit, sent in fits if len(fit) >= LEAST_SHARE * _count_within(left, fit)]
        fits.sort(key=lambda pair: (-len(pair[0]), np.abs(pair[0].residuals).mean()))
        if (
            not fits
            or len(fits[0][0]) < 5
            or sum(2 * len(p.fit) < _count_within(marks.times, p.fit) for p in placements) > 1
        ):
            break  # what is left matches only by chance
        best, sent = fits[0]
        rivals = (len(fit) for fit, other in fits if _competes(fit, best, other.run == sent.run, marks.tolerance))
        placements.append(Placement(sent, marks, span, best, max(rivals, default=0)))
        left = left[(left < best.theirs[0]) | (left > best.theirs[-1])]
    return placements


def _count_within(times: Times, fit: Fit) -> int:
    return int(np.sum((times >= fit.theirs[0]) & (times <= fit.theirs[-1])))


def _competes(fit: Fit, best: Fit, same_run: bool, tolerance: float) -> bool:
    """Whether it explains the same marks in another way. A run's other link gives nearly the same line."""
    middle = len(fit) // 2
    same_line = same_run and best.agrees_with(fit.theirs[middle], fit.ours[middle], 0.1 + 2 * tolerance)
    return not same_line and bool(best.theirs[0] <= fit.theirs[middle] <= best.theirs[-1])
