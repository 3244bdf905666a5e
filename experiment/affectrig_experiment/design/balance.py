"""Reports how well a design is counterbalanced over a given number of participants."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from affectrig.config.conditions import holds
from affectrig.config.study_file import Block
from affectrig.phrases import counted
from affectrig_experiment.design.counterbalancing import (
    Counterbalancing,
    cells_of,
    confounded_blocks,
    full_set_size,
    group_of,
)
from affectrig_experiment.design.materials import Materials
from affectrig_experiment.design.placeholders import fill

MOST_SLOTS = 2000


def balance(materials: Materials, participants: int | None, roster_columns: dict[str, str]) -> list[str]:
    """Describe how often each group, block order and stimulus occurs.

    Without `participants`, one full set of slots is counted. A design with nothing to balance gives no lines.
    """
    settings = materials.settings
    varied = [block for block in settings.blocks if block.assign or block.sample]
    if not (settings.between or settings.counterbalance or varied):
        return []
    sizes = [(block, len(listing.stimuli)) for block in varied for listing in materials.listings_of(block)]
    set_size = full_set_size(settings, sizes + [(block, 0) for block in varied if not block.manifest])
    people = participants or min(set_size, MOST_SLOTS)
    groups, orders = Counter[str](), Counter[str]()
    seen: dict[str, Counter[tuple[str, str]]] = defaultdict(Counter)
    listed: dict[str, set[str]] = defaultdict(set)
    repeating: dict[str, set[int]] = defaultdict(set)
    for slot in range(1, people + 1):
        drawn: dict[str, list[str]] = defaultdict(list)
        counterbalancing, group = Counterbalancing.of(settings, slot), group_of(settings, slot, {})
        order = counterbalancing.blocks()
        groups[", ".join(group.values())] += 1
        orders[" > ".join(block.name for block in order if block.name in settings.counterbalance)] += 1
        for session in settings.sessions:
            values = roster_columns | group | {"session": str(session), "language": materials.language}
            for block in (block for block in varied if block.manifest and holds(block.when, values)):
                stimuli = materials.listing(block, values).stimuli
                listed[block.name] |= {stimulus.id for stimulus in stimuli}
                cycle = len(cells_of(block.weighted_factors))
                for turn, rounds in Counter(turn % cycle for turn in range(block.repeat)).items():
                    assigned = counterbalancing.assigned_stimuli(block, stimuli, session, turn)
                    for stimulus, conditions in assigned:
                        seen[block.name][stimulus.id, ", ".join(conditions.values())] += rounds
                if block.sample:  # every round shows the same sample
                    sampled = drawn[manifest := fill(str(block.manifest), values)]
                    sampled += [stimulus.id for stimulus, _ in assigned]
                    if len(set(sampled)) < len(sampled) <= len(stimuli):
                        repeating[manifest].add(slot)
    confounded = confounded_blocks(settings)
    exact = "exact" if people % set_size == 0 and not confounded else "not exact"
    lines = [f"Balance over {counted(people, 'participant')} is {exact}: a full set has {counted(set_size, 'slot')}."]
    if confounded:
        lines.append(
            f"  The conditions of {' and '.join(confounded)} are confounded: these blocks rotate together, so some "
            "combinations never occur. A study that has begun so keeps its plans. See 'assignment' in designs.md."
        )
    elif len(settings.assigning_blocks) > 1:
        lines.append(f"  crossed: the conditions of {' and '.join(block.name for block in settings.assigning_blocks)}")
    if settings.between:
        lines.append(f"  {' and '.join(settings.between)}: {_counts_text(groups)}")
    if settings.counterbalance:
        lines.append(f"  order: {_counts_text(orders)}")
    for block in filter(lambda block: block.name in seen, varied):
        shown = _showings_text(block, listed[block.name], seen[block.name])
        lines.append(f"  {block.name}: each of {len(listed[block.name])} stimuli is shown {shown}")
    for manifest, slots in repeating.items():
        lines.append(
            f"Note: {len(slots)} of {people} participants would get a stimulus of {manifest} twice, since the blocks "
            "that sample from it differ in 'sample' or 'assign'. To prevent that, give each its own manifest."
        )
    return lines


def _showings_text(block: Block, stimuli: set[str], seen: Counter[tuple[str, str]]) -> str:
    """Say how often each stimulus is shown in each condition. Unequal shares are given one by one."""
    cells, factors = [", ".join(cell.values()) for cell in cells_of(block.factors)], " and ".join(block.assign)
    if block.factors != block.weighted_factors:
        times = (f"{_range_text(seen[stimulus, cell] for stimulus in stimuli)} with {factors} {cell}" for cell in cells)
        text = "; ".join(times)
    else:
        text = _range_text(seen[stimulus, cell] for stimulus in stimuli for cell in cells)
        text += f" with each {factors}" if factors else ""
    return f"{text}, unless 'until' ends the block sooner" if block.until else text


def _counts_text(counts: Counter[str]) -> str:
    return "; ".join(f"{name} × {count}" for name, count in counts.items())


def _range_text(counts: Iterable[int]) -> str:
    least, *_, most = sorted([*counts] * 2)
    return "once" if least == most == 1 else f"{least} times" if least == most else f"{least} to {most} times"
