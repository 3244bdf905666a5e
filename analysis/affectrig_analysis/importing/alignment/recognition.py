"""Decides whether a file is this session's, and says whose it is if not."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.imports import Piece
from affectrig_analysis.importing.alignment.marks import JITTER_SECONDS, Marks, Sent, run_marks
from affectrig_analysis.importing.alignment.matching import Fit
from affectrig_analysis.importing.alignment.placement import (
    LIKELY,
    PATTERN_RESOLUTION,
    POSSIBLE,
    Placement,
    Span,
    place,
)


@dataclass(frozen=True)
class Alignment:
    pieces: list[Piece]
    lines: list[str]


def clock_spans(contents: Contents) -> list[Span]:
    filled = [stream.times for stream in contents if len(stream.times)]
    return contents.clocks or [(min(float(t.min()) for t in filled), max(float(t.max()) for t in filled))]


def session_marks(session: Session) -> list[Sent]:
    return [sent for run in session.runs() for sent in run_marks(run)]


def align(
    marks: list[Marks], spans: list[Span], session: Session, links: list[Sent], others: Iterable[Session]
) -> Alignment:
    if not marks:
        raise UserError("it holds no markers, so it cannot be aligned.", "Give the file that was recorded with them.")
    found = [placement for span in spans for placement in place(marks, span, links)]
    recognised = any(placement.is_decisive for placement in found)
    accepted = [p for p in found if p.is_decisive or p.is_credible(alone=not recognised)]
    if not recognised:
        _refuse_if_anothers(marks, spans, session, accepted, others)
    placed = _pieces(accepted)
    if not placed:
        most = max((len(placement.fit) for placement in found), default=0)
        coarse = all(source.resolution > PATTERN_RESOLUTION for source in marks)
        why = "it is sampled too slowly to show a pulse pattern" if coarse else "none of its pulse patterns is found"
        raise UserError(
            f"it is not recognised as a recording of {session}: {why}, and its other markers ({most} match at best) "
            "do not place it without doubt.",
            "Check the ID, the file and any --rate. 'affectrig inspect' shows its markers.",
        )
    lines = [_describe(piece, placement) for piece, placement in placed]
    if not recognised and any(len(sent.pulses) for sent in links):
        lines.append("Note: it holds no clear pulse pattern, and was recognised by the timing of its other markers.")
    for number, span in enumerate(spans, 1):
        length = span[1] - span[0]
        left = length - sum(piece.end - piece.start for piece, placement in placed if placement.span == span)
        if left == length:
            lines.append(f"Note: segment {number} ({length:.0f} s) matches no run, and will not be scored.")
        elif left > 1:
            lines.append(f"Note: {left:.0f} s of the {length:.0f} s of segment {number} are not aligned, nor scored.")
    return Alignment([piece for piece, _ in placed], lines)


def _pieces(accepted: list[Placement]) -> list[tuple[Piece, Placement]]:
    lines: list[tuple[Fit, Placement]] = []
    for placement in sorted(accepted, key=lambda p: -len(p.fit)):
        taken = [fit for fit, other in lines if other.span == placement.span]
        lines += [(fit, placement) for fit in placement.lines(taken)]
    lines.sort(key=lambda line: line[0].theirs[0])
    placed = []
    for fit, placement in lines:
        twins = [(f, p) for f, p in lines if (p.sent.run, p.span) == (placement.sent.run, placement.span)]
        in_order = all(first.ours[-1] < second.ours[0] + JITTER_SECONDS for (first, _), (second, _) in pairwise(twins))
        doubtful = any(p is not placement for _, p in twins) or _has_stray_pattern(placement, [f for f, _ in lines])
        if not in_order or (doubtful and not placement.is_unique):
            raise UserError(
                "it was paused or lost samples without showing where, and its trials are too evenly spaced to tell.",
                "Export each unbroken stretch as a file of its own, or with a time column.",
            )
        placed.append((placement.piece(fit, fit is not twins[0][0], fit is not twins[-1][0]), placement))
    return placed


def _has_stray_pattern(placement: Placement, fits: list[Fit]) -> bool:
    """A burst of marks that nothing explains is a pulse pattern in the wrong place."""
    stray = np.setdiff1d(placement.marks.times, np.concatenate([fit.theirs for fit in fits]))
    return len(stray) > 5 and bool((stray[5:] - stray[:-5]).min() < 3)


def _refuse_if_anothers(
    marks: list[Marks], spans: list[Span], session: Session, accepted: list[Placement], others: Iterable[Session]
) -> None:
    """Trial timing looks alike from one person to the next, so without a pattern everyone else is tried too."""
    alike = None
    matches, chance = sum(len(p.fit) for p in accepted), min((p.chance for p in accepted), default=1.0)
    for other in others:
        try:
            links = session_marks(other)
        except UserError:
            continue  # damaged, which scoring reports
        found = [place(marks, span, links) for span in spans]
        if any(placement.is_decisive for placements in found for placement in placements):
            raise UserError(
                f"it holds the pulse pattern of {other}, not of {session}.",
                f"Import it with -p {other.participant}" + f" --session {other.number}" * (other.number != 1) + ".",
            )
        theirs = sum(len(placements[0].fit) for placements in found if placements)
        credible = any(p.is_credible(alone=True) for placements in found for p in placements)
        as_good = any(p.chance < POSSIBLE for ps in found for p in ps) if chance < LIKELY else theirs >= 0.85 * matches
        if as_good if accepted else credible:
            alike = max(alike or (0, other), (theirs, other), key=lambda pair: pair[0])
    if alike:
        raise UserError(
            f"it holds no pulse pattern of {session}, and its markers fit {alike[1]} at least as well.",
            "Check whose file it is.",
        )


def _describe(piece: Piece, placement: Placement) -> str:
    sent = (placement.sent.times - piece.offset) / piece.slope
    expected = int(((sent >= piece.start - 0.1) & (sent <= piece.end + 0.1)).sum())
    return (
        f"{piece.start:.0f}–{piece.end:.0f} s of it are run {piece.run}: {piece.markers} of {expected} markers found "
        f"in {placement.marks.source}; drift {(1 / piece.slope - 1) * 1e6:+.0f} ppm; "
        f"residuals {piece.residual_ms:.2f} ms RMS, {piece.worst_ms:.2f} ms at worst."
    )
