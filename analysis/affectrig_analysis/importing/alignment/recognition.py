"""Decides whether a file was recorded in this session, and if it was not, finds the session that it belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.imports import Piece
from affectrig_analysis.importing.alignment.markers import JITTER_SECONDS, FileMarkers, SentMarkers, run_markers
from affectrig_analysis.importing.alignment.matching import ClockFit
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
    """The pieces that map a file's times onto the runs, and the lines that describe them to the user."""

    pieces: list[Piece]
    lines: list[str]


def clock_spans(contents: Contents) -> list[Span]:
    """Return the start and end of each span of the file over which its clock runs continuously."""
    filled = [stream.times for stream in contents if len(stream.times)]
    return contents.clocks or [(min(float(t.min()) for t in filled), max(float(t.max()) for t in filled))]


def session_markers(session: Session) -> list[SentMarkers]:
    return [sent for run in session.runs() for sent in run_markers(run)]


def align(
    markers: list[FileMarkers], spans: list[Span], session: Session, links: list[SentMarkers], others: Iterable[Session]
) -> Alignment:
    """Align a file's markers with the markers that a session sent over its trigger `links`.

    Raises UserError if the file cannot be placed with confidence, or if one of the `others` sessions fits it as well.
    """
    if not markers:
        raise UserError("it holds no markers, so it cannot be aligned.", "Give the file that was recorded with them.")
    found = [placement for span in spans for placement in place(markers, span, links)]
    recognised = any(placement.is_decisive for placement in found)
    accepted = [p for p in found if p.is_decisive or p.is_credible(alone=not recognised)]
    if not recognised:
        _refuse_other_session(markers, spans, session, accepted, others)
    placed = _pieces(accepted)
    if not placed:
        most = max((len(placement.fit) for placement in found), default=0)
        coarse = all(source.resolution > PATTERN_RESOLUTION for source in markers)
        why = "it is sampled too slowly to show a pulse pattern" if coarse else "none of its pulse patterns is found"
        raise UserError(
            f"it is not recognised as a recording of {session}: {why}, and its other markers ({most} match at best) "
            "do not align it unambiguously.",
            "Check the ID, the file and any --rate. 'affectrig inspect' shows its markers.",
        )
    lines = [_describe(piece, placement) for piece, placement in placed]
    if not recognised and any(len(sent.pulses) for sent in links):
        lines.append("Note: it holds no clear pulse pattern, and was recognised by the timing of its other markers.")
    for number, span in enumerate(spans, 1):
        length = span[1] - span[0]
        unaligned = length - sum(piece.end - piece.start for piece, placement in placed if placement.span == span)
        if unaligned == length:
            lines.append(f"Note: segment {number} ({length:.0f} s) matches no run, and will not be scored.")
        elif unaligned > 1:
            lines.append(
                f"Note: {unaligned:.0f} s of the {length:.0f} s of segment {number} are not aligned or scored."
            )
    return Alignment([piece for piece, _ in placed], lines)


def _pieces(accepted: list[Placement]) -> list[tuple[Piece, Placement]]:
    """Turn the accepted placements into pieces, in file order. Refuse a file whose sections are ambiguous."""
    sections: list[tuple[ClockFit, Placement]] = []
    for placement in sorted(accepted, key=lambda p: -len(p.fit)):
        taken = [fit for fit, other in sections if other.span == placement.span]
        sections += [(fit, placement) for fit in placement.sections(taken)]
    sections.sort(key=lambda section: section[0].file_times[0])
    placed = []
    for fit, placement in sections:
        same_run = [(f, p) for f, p in sections if (p.sent.run, p.span) == (placement.sent.run, placement.span)]
        in_order = all(
            first.run_times[-1] < second.run_times[0] + JITTER_SECONDS for (first, _), (second, _) in pairwise(same_run)
        )
        has_other_placement = any(p is not placement for _, p in same_run)
        was_interrupted = has_other_placement or _has_stray_pattern(placement, [f for f, _ in sections])
        if not in_order or (was_interrupted and not placement.is_unique):
            raise UserError(
                "it was paused or lost samples without showing where, and its trials are too evenly spaced to tell.",
                "Export each continuous section as a separate file, or export it with a time column.",
            )
        placed.append((placement.piece(fit, fit is not same_run[0][0], fit is not same_run[-1][0]), placement))
    return placed


def _has_stray_pattern(placement: Placement, fits: list[ClockFit]) -> bool:
    """Whether there is a burst of unmatched markers, which suggests a pulse pattern that the fits have misplaced."""
    stray = np.setdiff1d(placement.markers.times, np.concatenate([fit.file_times for fit in fits]))
    return len(stray) > 5 and bool((stray[5:] - stray[:-5]).min() < 3)


def _refuse_other_session(
    markers: list[FileMarkers],
    spans: list[Span],
    session: Session,
    accepted: list[Placement],
    others: Iterable[Session],
) -> None:
    """Raise UserError if the file fits another session.

    Trial timing is similar across participants, so a file without a decisive pattern is tried against all sessions.
    """
    best_other = None
    matches, p_value = sum(len(p.fit) for p in accepted), min((p.p_value for p in accepted), default=1.0)
    for other in others:
        try:
            links = session_markers(other)
        except UserError:
            continue  # that session is damaged, which scoring will report
        found = [place(markers, span, links) for span in spans]
        if any(placement.is_decisive for placements in found for placement in placements):
            options = f"-p {other.participant}" + (f" --session {other.number}" if other.number != 1 else "")
            raise UserError(f"it holds the pulse pattern of {other}, not of {session}.", f"Import it with {options}.")
        other_matches = sum(len(placements[0].fit) for placements in found if placements)
        credible = any(p.is_credible(alone=True) for placements in found for p in placements)
        if p_value < LIKELY:
            as_good = any(p.p_value < POSSIBLE for placements in found for p in placements)
        else:
            as_good = other_matches >= 0.85 * matches
        if as_good if accepted else credible:
            best_other = max(best_other or (0, other), (other_matches, other), key=lambda pair: pair[0])
    if best_other:
        raise UserError(
            f"it holds no pulse pattern of {session}, and its markers fit {best_other[1]} at least as well.",
            "Check whose file it is.",
        )


def _describe(piece: Piece, placement: Placement) -> str:
    sent = (placement.sent.times - piece.offset) / piece.slope
    expected = int(((sent >= piece.start - 0.1) & (sent <= piece.end + 0.1)).sum())
    return (
        f"{piece.start:.0f}–{piece.end:.0f} s of it are run {piece.run}: {piece.markers} of {expected} markers found "
        f"in {placement.markers.source}; drift {(1 / piece.slope - 1) * 1e6:+.0f} ppm; "
        f"residuals {piece.residual_ms:.2f} ms RMS, {piece.worst_ms:.2f} ms at worst."
    )
