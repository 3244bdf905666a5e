"""Keeps a named measure in one unit, since one session's tracker may give millimetres and another's pixels."""

from collections import Counter

from affectrig.config.scoring import Scoring
from affectrig_analysis.features.session_scores import SessionScores


def leave_out_other_units(sessions: list[SessionScores], scoring: Scoring) -> None:
    """Take each measure's values from the sessions in which it does not have its most common unit."""
    for name, measure in scoring.measures.items():
        having = [session for session in sessions if name in session.results.units]
        units = Counter(session.results.units[name] for session in having)
        usual = max(units, key=units.__getitem__, default="")
        for session in (session for session in having if session.results.units[name] != usual):
            results = session.results
            reason = (
                f"it is in {results.units.pop(name) or 'no unit'}, and in the other sessions in {usual or 'no unit'}"
            )
            for row in results.features.get("measures", {}).values():
                row.update(
                    {column: None for column in [name, *(f"{name}_{s}" for s in measure.suffixes())] if column in row}
                )
            results.epochs = [epoch for epoch in results.epochs if epoch.names != [name]]
            results.leave_out({key: session.counts[key] for key in ("participant", "session")}, name, reason)
            results.warnings.append(f"The measure {name} has no value in some sessions: {reason}.")
