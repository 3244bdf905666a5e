"""Counterbalancing and randomisation: each participant's group, block order, stimuli, conditions and trial order.

Each participant has a slot, numbered from 1. The slot is read as a mixed-radix number, whose lowest digit selects the
between-participant group, whose next digit selects the order of the blocks, and whose higher digits select the sample
of stimuli and the rotation of their conditions. A full set of slots therefore crosses all of these.

Every random choice is seeded, so the same study and slot always give the same plan.
"""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, permutations, product

from affectrig.config.conditions import Levels, exclude_each_other, holds
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import UserError, suggest
from affectrig.store.plan import Stimulus

Conditions = dict[str, str]
"""The level of each factor."""
DEFAULT_MAX_RUN = 3
"""How many stimuli with the same label may follow each other, unless the block sets `max_run`."""
_TRIES = 30


def cells_of(factors: Levels) -> list[Conditions]:
    """List every combination of the factors' levels."""
    return [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]


def group_of(settings: StudySettings, slot: int, roster_columns: Mapping[str, str]) -> Conditions:
    """Return a slot's level of each between-participant factor. A level that the roster gives takes precedence."""
    cells = cells_of(settings.between)
    group = cells[(slot - 1) % len(cells)]
    for name, levels in settings.between.items():
        if written := roster_columns.get(name):
            known = {level.casefold(): level for level in levels}
            if written.casefold() not in known:
                raise UserError(f"participants.csv has the {name} '{written}'.", suggest(written, levels))
            group[name] = known[written.casefold()]
    return group


def block_orders(count: int) -> list[Sequence[int]]:
    """List the orders in which counterbalanced blocks are shown.

    Up to three blocks take every permutation. More take a balanced Latin square (Williams design), in which each block
    follows each other block equally often.
    """
    if count <= 3:
        return list(permutations(range(count)))
    first = [(i + 1) // 2 if i % 2 else (count - i // 2) % count for i in range(count)]
    rows = [[(block + shift) % count for block in first] for shift in range(count)]
    return [order for row in rows for order in ([row, row[::-1]] if count % 2 else [row])]


@dataclass(frozen=True)
class Counterbalancing:
    """One slot's position in the design."""

    settings: StudySettings
    cell: int
    """The index of the between-participant group."""
    order: int
    """The index of the order of blocks."""
    turn: int
    """How many earlier slots have the same group and order. It selects the stimuli and their conditions."""

    @classmethod
    def of(cls, settings: StudySettings, slot: int) -> "Counterbalancing":
        rest, cell = divmod(slot - 1, len(cells_of(settings.between)))
        turn, order = divmod(rest, len(block_orders(len(settings.counterbalance))))
        return cls(settings, cell, order, turn)

    def blocks(self) -> list[Block]:
        """Return the study's blocks in this slot's order."""
        movable = self.settings.counterbalance
        moved = (self.settings.block(movable[i]) for i in block_orders(len(movable))[self.order])
        return [next(moved) if block.name in movable else block for block in self.settings.blocks]

    def assigned_stimuli(
        self, block: Block, stimuli: Sequence[Stimulus], session: int, turn: int = 0
    ) -> list[tuple[Stimulus, Conditions]]:
        """Return this slot's stimuli in the manifest's order, each with its assigned conditions.

        Each round of a repeated block has another `turn`, by which its conditions are rotated further.
        """
        cells, visit = cells_of(block.weighted_factors), _times_shown(block, range(1, session))
        # Shifting by the group and the order changes nothing in a full set, and evens out an incomplete one.
        shift, (draw, rotation) = self.cell + self.order, self._draw_and_rotation(block)
        chosen = list(stimuli)
        if block.sample:
            cycle, sample_index = divmod(draw, _samples_per_cycle(block, len(stimuli)))
            # Each pass through the stimuli has a new order, so that a rater shares stimuli with many other raters.
            ring = _interleaved(stimuli, random.Random(f"{self.settings.seed}/{block.manifest}/sample/{cycle}"))
            start = (sample_index + shift) * block.sample + self._drawn_before(block, session)
            chosen = [ring[(start + offset) % len(ring)] for offset in range(block.sample)]
        seed = f"{self.settings.seed}/{block.name}/assign"
        by_label = sorted(
            chosen, key=lambda stimulus: (stimulus.label, random.Random(f"{seed}/{stimulus.id}").random())
        )
        assigned = {
            stimulus.id: cells[(i + rotation + shift + visit + turn) % len(cells)]
            for i, stimulus in enumerate(by_label)
        }
        return [(stimulus, assigned[stimulus.id]) for stimulus in stimuli if stimulus.id in assigned]

    def _draw_and_rotation(self, block: Block) -> tuple[int, int]:
        """Return which sample a block shows, and how far its conditions are rotated.

        Each crossed block takes its rotation from a separate digit of `turn`.
        """
        size, crossed = _rotations(block), _crossed_blocks(self.settings)
        names = [other.name for other in crossed]
        stride, lower_digits = 1, 0
        for other in crossed[: names.index(block.name)] if block.name in names else []:
            lower_digits += self.turn // stride % _rotations(other)
            stride *= _rotations(other)
        higher, digit = divmod(self.turn // stride, size)
        # Adding the lower digits keeps each block balanced by itself long before the set is full.
        return higher * stride + self.turn % stride, (digit + lower_digits) % size

    def _drawn_before(self, block: Block, session: int) -> int:
        """Count the stimuli already sampled from this manifest, in earlier sessions and by blocks listed earlier."""
        drawn, is_higher = 0, True
        personal = {name: levels for name, levels in block.when.items() if name != "session"}
        for other in self.settings.blocks:
            is_higher &= other.name != block.name
            if other.manifest == block.manifest and not exclude_each_other(other.when, personal):
                drawn += (other.sample or 0) * _times_shown(other, range(1, session + is_higher))
        return drawn

    def single_trial_conditions(self, block: Block, session: int, turn: int = 0) -> Conditions:
        """Return the conditions of the single trial in each round of a block that has no manifest."""
        cells = cells_of(block.weighted_factors)
        _, rotation = self._draw_and_rotation(block)
        return cells[(rotation + turn + self.cell + self.order + _times_shown(block, range(1, session))) % len(cells)]


def _rotations(block: Block) -> int:
    """Return the number of slots over which a block's conditions are balanced. Its own rounds may already do that."""
    cells = len(cells_of(block.weighted_factors))
    return 1 if block.repeat % cells == 0 and not block.until else cells


def round_turns(block: Block, rng: random.Random) -> list[int]:
    """Return the `turn` of each round. They are shuffled in full cycles, so that no condition can be foreseen."""
    cells = len(cells_of(block.weighted_factors))
    if block.repeat == 1:
        return [0]
    sizes = [min(cells, block.repeat - start) for start in range(0, block.repeat, cells)]
    return [turn for size in sizes for turn in rng.sample(range(size), size)]


def _interleaved(stimuli: Sequence[Stimulus], rng: random.Random) -> list[Stimulus]:
    """Shuffle the stimuli so that every stretch holds the labels in about their overall proportions."""
    groups: dict[str, list[Stimulus]] = {}
    for stimulus in rng.sample(sorted(stimuli, key=lambda stimulus: stimulus.id), len(stimuli)):
        groups.setdefault(stimulus.label, []).append(stimulus)
    places = {stimulus.id: (i + 0.5) / len(group) for group in groups.values() for i, stimulus in enumerate(group)}
    return sorted(stimuli, key=lambda stimulus: (places[stimulus.id], stimulus.label))


def _samples_per_cycle(block: Block, stimuli: int) -> int:
    """Return the number of samples after which every stimulus has been drawn equally often."""
    return stimuli // math.gcd(stimuli, block.sample or stimuli) if stimuli else 1


def _times_shown(block: Block, sessions: range) -> int:
    """Count the sessions, among these, in which a block is shown."""
    at = {name: levels for name, levels in block.when.items() if name == "session"}
    return sum(holds(at, {"session": str(session)}) for session in sessions)


def _crossed_blocks(settings: StudySettings) -> list[Block]:
    return [] if settings.assignment == "together" else settings.assigning_blocks


def full_set_size(settings: StudySettings, counts: Sequence[tuple[Block, int]]) -> int:
    """Return the number of slots over which the design is exactly balanced, given each block's number of stimuli."""
    within = math.lcm(*(_rotations(block) * _samples_per_cycle(block, count) for block, count in counts))
    within = math.lcm(within, math.prod(map(_rotations, _crossed_blocks(settings))))
    return len(cells_of(settings.between)) * len(block_orders(len(settings.counterbalance))) * within


def confounded_blocks(settings: StudySettings) -> list[str]:
    """Name the blocks that rotate together, so that some combinations of their conditions never occur."""
    sizes = {block.name: _rotations(block) for block in settings.assigning_blocks}
    if settings.assignment != "together":
        return []
    return [name for name in sizes if any(math.gcd(sizes[name], sizes[other]) > 1 for other in sizes.keys() - {name})]


def shortest_possible_run(labels: Sequence[str]) -> int:
    """Return the lowest `max_run` that these labels can meet. Stimuli with no label do not form runs."""
    most = max(Counter(filter(None, labels)).values(), default=0)
    return max(math.ceil(most / (len(labels) - most + 1)), 1)


def shuffled_after(earlier: Sequence[str], labels: Sequence[str], max_run: int, rng: random.Random) -> list[int]:
    """Shuffle a round so that, if possible, no run of one label that began in the `earlier` labels gets too long."""
    for _ in range(_TRIES):
        order = shuffled(labels, max_run, rng)
        joined = [*earlier[-max_run:], *(labels[index] for index in order[:max_run])]
        if all(not label or len(list(run)) <= max_run for label, run in groupby(joined)) or len(set(labels)) == 1:
            break
    return order


def shuffled(labels: Sequence[str], max_run: int, rng: random.Random) -> list[int]:
    """Return a random order of indices in which no label comes more than `max_run` times in a row."""
    groups: dict[str, list[int]] = {}
    for index in rng.sample(range(len(labels)), len(labels)):
        groups.setdefault(labels[index], []).append(index)
    order: list[int] = []
    last, run = "", 0
    while groups:
        left = len(labels) - len(order) - 1
        crowded = sorted(filter(None, groups), key=lambda label: -len(groups[label]))[:2]
        allowed = []
        for label in groups:
            length = run + 1 if label == last else 1
            counts = {other: len(groups[other]) - (other == label) for other in crowded}
            # What remains of a label must fit into the spaces between the others.
            fits = all(
                count <= max_run * (left - count + 1) - (length if other == label else 0)
                for other, count in counts.items()
            )
            if fits and (length <= max_run or not label):
                allowed.append(label)
        (label,) = rng.choices(allowed, [len(groups[label]) for label in allowed])
        last, run = label, run + 1 if label == last else 1
        order.append(groups[label].pop())
        if not groups[label]:
            del groups[label]
    return order
