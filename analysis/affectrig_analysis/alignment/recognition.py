"""Decides whether a file is this session's, and says whose it is if not."""

from collections.abc import Iterable
from dataclasses import dataclass

from affectrig.errors import UserError
from affectrig.imports import Piece
from affectrig.recording import Contents
from affectrig.session import Session
from affectrig_analysis.alignment.marks import Marks, Sent, run_marks
from affectrig_analysis.alignment.placement import Placement, Span, place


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
        _refuse_if_anothers(marks, spans, session, sum(len(p.fit) for p in accepted), others)
    if not accepted:
        most = max((len(placement.fit) for placement in found), default=0)
        raise UserError(
            f"it is not recognised as a recording of {session}: none of that session's pulse patterns is in it, and "
            f"its other markers ({most} match at best) do not place it without doubt.",
            "Check the ID and the file. 'affectrig inspect' shows its markers.",
        )
    lines = [_describe(placement) for placement in accepted]
    if not recognised and any(len(sent.pulses) for sent in links):
        lines.append("Note: it holds no clear pulse pattern, and was recognised by the timing of its other markers.")
    for number, span in enumerate(spans, 1):
        if not any(placement.span == span for placement in accepted):
            lines.append(f"Note: segment {number} ({span[1] - span[0]:.0f} s) matches no run, and will not be scored.")
    return Alignment([placement.piece() for placement in accepted], lines)


def _refuse_if_anothers(
    marks: list[Marks], spans: list[Span], session: Session, matches: int, others: Iterable[Session]
) -> None:
    """Trial timing looks alike from one person to the next, so without a pattern everyone else is tried too."""
    alike = None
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
        if (theirs >= 0.85 * matches) if matches else credible:
            alike = max(alike or (0, other), (theirs, other), key=lambda pair: pair[0])
    if alike:
        raise UserError(
            f"it holds no pulse pattern of {session}, and its markers fit {alike[1]} at least as well.",
            "Check whose file it is.",
        )


def _describe(placement: Placement) -> str:
    piece = placement.piece()
    sent = placement.fit.to_theirs(placement.sent.times)
    expected = int(((sent >= piece.start - 0.1) & (sent <= piece.end + 0.1)).sum())
    return (
        f"{piece.start:.0f}–{piece.end:.0f} s of it are run {piece.run}: {piece.markers} of {expected} markers found "
        f"in {placement.marks.source}; drift {(1 / piece.slope - 1) * 1e6:+.0f} ppm; "
        f"residuals {piece.residual_ms:.2f} ms RMS, {piece.worst_ms:.2f} ms at worst."
    )
