"""Loads and checks what steers an adaptive block: its scale, its norms, its prior and the live estimate's model."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from affectrig.config.closed_loop import LIVE
from affectrig.config.conditions import is_accuracy
from affectrig.config.steps import answer_scales
from affectrig.config.study_file import Block
from affectrig.errors import FaultList, UserError, suggest
from affectrig.io.files import sha256, typed_path
from affectrig.io.tables import read_table
from affectrig.phrases import first_few
from affectrig.store.plan import Stimulus
from affectrig.study import Study
from affectrig_experiment.design.materials import Materials
from affectrig_experiment.design.planner import shown_steps
from affectrig_experiment.sequence.adapting import is_within_limits, norm_of
from affectrig_experiment.sequence.policies.situation import Prior, Steering

if TYPE_CHECKING:
    from affectrig_signals.causal.model import SavedModel

LEAST_PRIOR_ROWS = 5
DEFAULT_SCALE = (1.0, 9.0)
USUAL_SCALE_TOPS = (1, 5, 7, 9, 10)


def load_live_model(study: Study, materials: Materials, faults: FaultList) -> "SavedModel | None":
    """Load the model that `live` names, if any, or add its fault. It is part of the protocol, so its hash is kept."""
    if live := study.settings.live:
        from affectrig_signals.causal.model import load_model

        with faults.catching():
            model = load_model(path := typed_path(study.folder, live.model))
            materials.file_hashes[live.model] = sha256(path)
            return model
    return None


def load_steering(
    study: Study, materials: Materials, model: "SavedModel | None", faults: FaultList
) -> dict[str, Steering]:
    """Return the steering of each adaptive block, and add the faults in their settings.

    Without the model, as in a simulation, the live estimate is taken to be valence from 1 to 9.
    """
    found = {}
    for index, block in enumerate(study.settings.blocks):
        if not (settings := block.adaptive):
            continue
        scales = _observable(block, materials) | {LIVE: model.scale if model else DEFAULT_SCALE}
        if not (scale := scales.get(settings.observe.lower())):
            cause = f"'{settings.observe}' is not a numeric answer of this block. {suggest(settings.observe, scales)}"
            faults.add(study.file.error(("blocks", index, "adaptive", "observe"), cause))
            continue
        observed = model.target if model and settings.is_live else settings.observe
        column, prior = settings.column or ("arousal" if "arousal" in observed.lower() else "valence"), None
        if settings.prior:
            with faults.catching():
                prior = read_prior(path := typed_path(study.folder, settings.prior), scale)
                materials.file_hashes[settings.prior] = sha256(path)
        found[block.name] = steering = Steering(settings, scale, column, prior)
        for listing in materials.listings_of(block):
            for key, cause in _pool_faults(steering, listing.stimuli):
                faults.add(study.file.error(("blocks", index, "adaptive", key), cause))
    return found


def _observable(block: Block, materials: Materials) -> dict[str, tuple[float, float]]:
    scales: dict[str, tuple[float, float]] = {}
    for _, step, subscales in shown_steps(block, materials.items, materials.wording):
        scales |= {name: scale or (0, 1) for name, scale in answer_scales(step).items() if scale or is_accuracy(name)}
        scales |= {subscale.name: subscale.range for subscale in subscales}
    return {name.lower(): scale for name, scale in scales.items()}


def _pool_faults(steering: Steering, stimuli: list[Stimulus]) -> Iterator[tuple[str, str]]:
    settings, (low, high) = steering.settings, steering.scale
    for target in (target for target in settings.target if not low <= target <= high):
        yield "target", f"{target:g} lies outside the scale of {settings.observe}, which is {low:g} to {high:g}."
    if is_accuracy(settings.observe.lower()) and not (settings.up_down or settings.policy == "yoked"):
        yield "observe", "a right or wrong response can steer only a staircase with 'up_down'."
    if settings.policy == "oim" and len({stimulus.label for stimulus in stimuli}) < 2:
        yield "policy", "oim chooses among the manifest's labels, and needs two or more."
    norms = {stimulus.id: norm_of(stimulus, steering.column) for stimulus in stimuli} if settings.needs_norms else {}
    if lacking := [name for name, norm in norms.items() if norm is None]:
        yield "column", f"the manifest has no number under '{steering.column}' for {first_few(lacking, 4)}. Fill it in."
    elif not (usable := sum(is_within_limits(stimulus, steering) for stimulus in stimuli)):
        yield "limits", "no stimulus lies within these limits. They are on the scale of the norms."
    elif usable < settings.trials and not settings.repeats and settings.policy != "yoked":
        yield "trials", f"the pool has only {usable} usable stimuli. Add some, give fewer trials, or allow repeats."
    elif settings.aims_by_norms:
        ends, known = steering.norm_range, [norm for norm in norms.values() if norm is not None]
        if min(known) < ends[0] or max(known) > ends[1]:
            yield (
                "norm_range",
                f"the norms run from {min(known):g} to {max(known):g}, which is beyond {ends[0]:g} to {ends[1]:g}. "
                "Give their scale as norm_range.",
            )
        elif not settings.norm_range and (tops := [top for top in USUAL_SCALE_TOPS if max(known) <= top < high]):
            yield (
                "norm_range",
                f"the norms reach only {max(known):g}, so their scale may end at {tops[0]}, and not at {high:g} as "
                f"that of {settings.observe} does. Give it as norm_range, such as [1, 7] for OASIS.",
            )


def pool_cautions(block: str, steering: Steering, stimuli: list[Stimulus], visits: int) -> Iterator[str]:
    """Warn of a pool that may run out in a later visit, or that has few stimuli near a target."""
    settings = steering.settings
    usable = [stimulus for stimulus in stimuli if is_within_limits(stimulus, steering)]
    if len(usable) < (needed := settings.trials * visits) and not settings.repeats and settings.policy != "yoked":
        yield (
            f"the pool of {block} has {len(usable)} usable stimuli for {needed} trials, so a later visit may end early."
        )
    if not settings.aims_by_norms:
        return
    norms, reach = (
        np.array([norm_of(stimulus, steering.column) for stimulus in usable]),
        np.ptp(steering.norm_range) / 8,
    )
    for target in dict.fromkeys(settings.target):
        wanted = (
            1 if settings.repeats else visits * settings.trials * settings.target.count(target) // len(settings.target)
        )
        if (near := int(np.sum(np.abs(norms - steering.as_norm(target)) <= reach))) < wanted:
            yield f"the pool of {block} has only {near} stimuli near the target {target:g}, for {wanted} trials."
    if not settings.norm_range and steering.scale != DEFAULT_SCALE:
        yield (
            f"the norms of {block} are taken to be on the scale {steering.scale[0]:g} to {steering.scale[1]:g}. If "
            "they are not, give norm_range."
        )


def read_prior(path: Path, scale: tuple[float, float]) -> Prior:
    """Read an earlier study's table of each participant's c, a and b, and return their mean and covariance."""
    rows = read_table(path, ["c", "a", "b", "residual_sd"])
    numbers = np.array([[row.number(name) for name in ("c", "a", "b", "residual_sd")] for row in rows], float).reshape(
        -1, 4
    )
    if len(numbers := numbers[np.isfinite(numbers).all(axis=1)]) < LEAST_PRIOR_ROWS:
        raise UserError(f"a prior needs {LEAST_PRIOR_ROWS} participants, and this has {len(numbers)}.", file=path)
    for row in (row for row in rows if row["low"] and (row.number("low"), row.number("high")) != scale):
        raise row.error(f"these answers were on another scale than {scale[0]:g} to {scale[1]:g}.", "Remove the prior.")
    noise = max(float(np.median(numbers[:, 3])), 0.01 * (scale[1] - scale[0]))
    return Prior(numbers[:, :3].mean(axis=0).tolist(), np.cov(numbers[:, :3].T).tolist(), noise)
