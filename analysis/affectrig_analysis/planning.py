"""`affectrig power`: the participants and stimuli that a study needs, from a pilot's results."""

import math

from affectrig.errors import UserError, suggest
from affectrig.study import Study
from affectrig_analysis.models.evaluation.inference import ALPHA
from affectrig_analysis.results import Results
from affectrig_analysis.stats.effects.contrasts import contrasts_of
from affectrig_analysis.stats.effects.design import UntestableError, design_of
from affectrig_analysis.stats.effects.mixed import fit_mixed_model
from affectrig_analysis.stats.effects.power import MOST_PARTICIPANTS, ContrastVariance
from affectrig_analysis.stats.effects.variables import DependentVariable, variables_of

STIMULUS_MULTIPLES = (1, 1.5, 2, 3, 4)
SMALL_PILOT = 12


def power_lines(
    study: Study, results: Results, measure: str, difference: float, block: str, contrast: str, power: float
) -> list[str]:
    """Return the lines to print. `block` and `contrast` may be empty."""
    if not (math.isfinite(difference) and difference and 0.05 < power < 1):
        raise UserError("the difference must not be 0, and the power must lie between 0.05 and 1.", "Try --power 0.8.")
    variable = _chosen_variable(results, measure, block)
    try:
        if not (design := design_of(variable)):
            raise UntestableError("Its block has no conditions to compare.")
        model = fit_mixed_model(design)
    except UntestableError as error:
        raise UserError(f"this study gives no variances for {variable.name}.", str(error)) from None
    contrasts = [
        c for c in contrasts_of(design.factors, study.settings.scoring.contrasts) if design.can_test(c.weights)
    ]
    if contrast:
        named = [c for c in contrasts if c.name.replace(" ", "").casefold() == contrast.replace(" ", "").casefold()]
    else:
        named = sorted(contrasts, key=lambda c: (not c.is_planned, c.term != "label"))
    if not named:
        raise UserError(
            f"{variable.name} has no contrast '{contrast}'.", f"Give one of: {', '.join(c.name for c in contrasts)}."
        )
    variance, participants = ContrastVariance.of(design, model, named[0]), design.rows["participant"].nunique()
    size = f"{difference:g} {variable.unit}".strip() if " to " not in variable.unit else f"{difference:g}"
    lines = [
        f"To find a difference of {size} in {variable.name} ({variable.block}; {named[0].name}) with {power:.0%} "
        f"power, two-sided at α = {ALPHA}:",
        f"  {'stimuli' if design.has_stimuli else 'trials':>9}  participants",
    ]
    trials = (design.rows["trials"].sum() if variable.is_averaged else len(design.rows)) / participants
    for multiple in STIMULUS_MULTIPLES if design.has_stimuli else (1,):
        stimuli = math.ceil(multiple * variance.stimuli / variance.labels) * variance.labels
        needed = variance.participants_needed(difference, stimuli, power)
        shown = stimuli if design.has_stimuli else round(trials)
        lines.append(f"  {shown:>9}  {needed or f'even {MOST_PARTICIPANTS:,} are too few'}")
    now = float(variance.power(difference, participants, variance.stimuli))
    lines.append(f"As it stands, with {participants} participants, this study has {now:.0%} power.")
    if design.has_stimuli:
        lines.append(
            f"This assumes {trials / variance.stimuli:.2g} usable trials for each participant and stimulus, as here."
        )
    sources = {"participants": variance.by_participant} | (
        {"stimuli": variance.by_stimulus} if design.has_stimuli else {}
    )
    if zero := [name for name, size in sources.items() if size <= 1e-9 * model.residual_variance]:
        lines.append(
            f"The pilot showed no variance of this difference over {' or '.join(zero)}, so plan for more than this."
        )
    if participants < SMALL_PILOT:
        lines.append(f"Variances from {participants} participants are uncertain, so plan for more than this.")
    if results.simulated:
        lines.append("These are simulated data, and say nothing about real participants.")
    others = [c.name for c in contrasts if c is not named[0]] if not contrast else []
    return [*lines, *design.notes, *([f"--contrast chooses another: {', '.join(others)}."] if others else [])]


def _chosen_variable(results: Results, measure: str, block: str) -> DependentVariable:
    variables = variables_of(results.data, results.codebook, results.averages)
    if not (named := [variable for variable in variables if variable.name.casefold() == measure.casefold()]):
        raise UserError(f"there is no measure '{measure}'.", suggest(measure, dict.fromkeys(o.name for o in variables)))
    with_stimuli = [variable for variable in named if (variable.rows["stimulus"] != "").any()] or named
    chosen = (
        [variable for variable in named if variable.block.casefold() == block.casefold()] if block else with_stimuli
    )
    if len(chosen) != 1:
        raise UserError(f"{measure} was measured in {' and '.join(o.block for o in named)}.", "Choose with --block.")
    return chosen[0]
