"""Seeded orders of trials, and balanced orders of blocks."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import permutations

DEFAULT_MAX_RUN = 3


def shortest_possible_run(labels: Sequence[str]) -> int:
    """The least limit on runs that these labels allow. Stimuli with no label form no runs."""
    most = max(Counter(filter(None, labels)).values(), default=0)
    return max(math.ceil(most / (len(labels) - most + 1)), 1)


def shuffled(labels: Sequence[str], max_run: int, rng: random.Random) -> list[int]:
    """A random order of indices in which no label comes more than `max_run` times in a row."""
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


def block_orders(count: int) -> list[Sequence[int]]:
    """Every order of up to three blocks; beyond that a Williams square, in which each follows each other equally."""
    if count <= 3:
        return list(permutations(range(count)))
    first = [(i + 1) // 2 if i % 2 else (count - i // 2) % count for i in range(count)]
    rows = [[(block + shift) % count for block in first] for shift in range(count)]
    return [order for row in rows for order in ([row, row[::-1]] if count % 2 else [row])]
