"""Gives answers that share a name, but not a scale, columns of their own."""

from collections import Counter, defaultdict
from dataclasses import replace

from affectrig_analysis.features.session_scores import SessionScores
from affectrig_analysis.features.trials import Row

Scale = tuple[str, float, float]
"""Its type, and its lowest and highest value."""
NewNames = dict[tuple[str, str, Scale], str]
"""By block, answer and scale."""


def separate_scales(sessions: list[SessionScores]) -> tuple[list[SessionScores], list[str]]:
    """The scale that most sessions had keeps the answer's name. The notes say who had another."""
    names = _new_names(sessions)
    people: dict[tuple[str, Scale, str], list[str]] = defaultdict(list)
    separated = []
    for session in sessions:
        renamed = {(row["block"], row["name"]): _scale(row) for row in session.scales if _key(row) in names}
        for (block, name), scale in renamed.items():
            people[name, scale, names[block, name, scale]].append(session.counts["participant"])
        separated.append(_renamed(session, names) if renamed else session)
    notes = [
        f"{', '.join(dict.fromkeys(who))} answered {name} on another scale ({kind}, {low:g} to {high:g}). "
        f"Those answers are in the column {new}, and are not pooled with the others."
        for (name, (kind, low, high), new), who in people.items()
    ]
    return separated, notes


def _scale(row: Row) -> Scale:
    return row["type"], row["low"], row["high"]


def _key(row: Row) -> tuple[str, str, Scale]:
    return row["block"], row["name"], _scale(row)


def _new_names(sessions: list[SessionScores]) -> NewNames:
    uses: dict[str, list[list[tuple[str, Scale]]]] = defaultdict(list)
    for session in sorted(sessions, key=lambda session: session.recency):
        in_session: dict[str, list[tuple[str, Scale]]] = defaultdict(list)
        for block, name, scale in dict.fromkeys(_key(row) for row in session.scales if row["type"] != "continuous"):
            in_session[name].append((block, scale))
        for name, pairs in in_session.items():
            uses[name].append(pairs)
    names: NewNames = {}
    for name, by_session in uses.items():
        counts = Counter(pair for pairs in by_session for pair in pairs)
        commonest = counts.most_common(1)[0][0]
        # One protocol may itself use a name for different scales in different blocks.
        usual = {commonest[0]: commonest[1]}
        for pair, _ in counts.most_common():
            if pair[1] == commonest[1] or any(pair in pairs and commonest in pairs for pairs in by_session):
                usual.setdefault(*pair)
        for block, scale in counts:
            if usual.get(block) != scale:
                kind, low, high = scale
                prefix = name if kind == commonest[1][0] else f"{name}_{kind}"
                names[block, name, scale] = f"{prefix}_{low:g}_to_{high:g}".replace("-", "minus")
    return names


def _renamed(session: SessionScores, names: NewNames) -> SessionScores:
    by_trial: dict[tuple[str, int], dict[str, str]] = defaultdict(dict)
    for scale in session.scales:
        if _key(scale) in names:
            by_trial[scale["block"], scale["trial"]][scale["name"]] = names[_key(scale)]
    trials, new = [], dict[str, str]()
    for row in session.trials:
        columns = by_trial[row["block"], row["trial"]]
        new |= columns
        trials.append({columns.get(column, column): value for column, value in row.items()})
    kept = {column for row in trials for column in row}
    return replace(
        session,
        trials=trials,
        scales=[row | {"name": names.get(_key(row), row["name"])} for row in session.scales],
        subscales=[new.get(name, name) for name in session.subscales],
        answers=[(name, meaning) for name, meaning in session.answers if name in kept]
        + [(new[name], meaning) for name, meaning in session.answers if name in new],
    )
