"""What the face showed. It draws numbers only, never a face."""

import numpy as np
import pandas as pd
from scipy import stats

from affectrig.phrases import first_few
from affectrig_analysis.features.cohort_scores import ATTEMPT_KEYS
from affectrig_analysis.features.face.verdicts import UNDETERMINED
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.models.classification.analysis import Decoded
from affectrig_analysis.models.classification.inputs import BRAIN
from affectrig_analysis.models.classification.labels import Labelled
from affectrig_analysis.report.document import Block, Heading, Paragraph, figure, file_name, number, saved_table
from affectrig_analysis.report.epochs import class_means
from affectrig_analysis.report.painter import FAINT, GREY, Painter
from affectrig_analysis.stats.face_agreement import SIDES, by_stimulus, with_verdicts

STIMULI_PLOTTED = 60


def brain_classes(decoded: Decoded | None, recipe: str) -> pd.DataFrame:
    """Each trial's class as EEG and fNIRS together gave it while it was held out, or the one of them that there is."""
    if not decoded:
        return pd.DataFrame()
    held_out = "paper" if recipe == "paper" and "paper" in decoded.folds else decoded.headline
    found = [
        j
        for j in decoded.judged
        if j.is_main and j.name.held_out == held_out and set(j.name.inputs.split("+")) <= set(BRAIN)
    ]
    if not found:
        return pd.DataFrame()
    best = max(found, key=lambda one: one.name.inputs.count("+"))
    return decoded.labelled.trials[ATTEMPT_KEYS].assign(brain=np.array([*decoded.labelled.classes, ""])[best.predicted])


def face_part(
    painter: Painter, labelled: Labelled, face: pd.DataFrame, brain: pd.DataFrame, epochs: list[Epoch], recipe: str
) -> list[Block]:
    trials = with_verdicts(labelled, face)
    if not len(trials):
        return []
    name, stimuli = file_name("face", labelled.block, labelled.target), by_stimulus(trials)
    trials = trials.merge(brain, "left", ATTEMPT_KEYS) if len(brain) else trials
    people = pd.DataFrame(_person(who, own) for who, own in trials.groupby("participant", sort=False))
    return [
        Heading(f"{labelled.block}: the face", 3),
        Paragraph(_in_words(trials, stimuli, people, recipe)),
        _verdicts(painter, name, stimuli),
        *saved_table(f"{name}-stimuli", stimuli, "Each stimulus"),
        *saved_table(f"{name}-participants", people, "Each participant: phi with the class, and with the brain"),
        *_over_time(painter, name, labelled, epochs),
    ]


def _person(who: str, trials: pd.DataFrame) -> dict[str, object]:
    row: dict[str, object] = {
        "participant": who,
        "trials": len(trials),
        "with_a_verdict": int(trials["verdict"].isin(SIDES).sum()),
    }
    for other in [name for name in ("class", "brain") if name in trials]:
        sides = trials.loc[trials["verdict"].isin(SIDES) & trials[other].isin(SIDES), ["verdict", other]] == "positive"
        varies = len(sides) > 2 and sides.nunique().min() == 2
        row[f"phi_{other}"] = sides.corr().iloc[0, 1] if varies else np.nan
        row[f"p_{other}"] = stats.fisher_exact(pd.crosstab(sides["verdict"], sides[other])).pvalue if varies else np.nan
    return row


def _in_words(trials: pd.DataFrame, stimuli: pd.DataFrame, people: pd.DataFrame, recipe: str) -> str:
    decided, sided = trials["verdict"].isin(SIDES), trials["class"].isin(SIDES)
    text = f"The face gave a verdict in {decided.sum()} of the {len(trials)} trials in which it was seen. "
    if (decided & sided).any():
        right = trials["verdict"] == trials["class"]
        text += (
            f"It matched the class in {right[decided & sided].mean():.0%} of those, or {right[sided].mean():.0%} "
            "counting the undetermined as misses. "
        )
    ambiguous = stimuli.loc[stimuli["kind"] == "ambiguous", "stimulus"].tolist()
    text += (
        f"{len(stimuli) - len(ambiguous)} of {len(stimuli)} stimuli are explicit: over half of the participants "
        "showed the same side. "
    )
    if ambiguous:
        fate = "left out of the classifiers, as in the paper" if recipe == "paper" else "kept"
        text += f"Ambiguous, and {fate}: {first_few(ambiguous, 12)}. "
    if "phi_brain" in people and people["phi_brain"].notna().any():
        text += f"The median participant's phi between face and brain is {number(people['phi_brain'].median())}. "
    return text + "An expression is not a feeling, and disgust and fear are often missed."


def _verdicts(painter: Painter, name: str, stimuli: pd.DataFrame) -> Block:
    shown = stimuli.head(STIMULI_PLOTTED)
    with painter.sheet(3.2) as sheet:
        sheet.axes, below = [ax := sheet.figure.add_subplot()], np.zeros(len(shown))
        for side in ("negative", UNDETERMINED, "positive"):
            colour = FAINT if side == UNDETERMINED else painter.colour(side)
            ax.bar(range(len(shown)), shown[side], bottom=below, color=colour, label=side)
            below = below + shown[side].to_numpy()
        ax.axhline(0.5, color=GREY, linewidth=0.8, linestyle=":")
        ax.set_xticks(range(len(shown)), shown["stimulus"], rotation=40, ha="right", rotation_mode="anchor", fontsize=8)
        ax.set(ylabel="share of participants", ylim=(0, 1), xlim=(-0.6, max(len(shown), 10) - 0.4))
        sheet.legend()
    return figure(f"{name}-verdicts", "Verdicts by stimulus, in the order of their usual class.", sheet.svg, stimuli)


def _over_time(painter: Painter, name: str, labelled: Labelled, epochs: list[Epoch]) -> list[Block]:
    means = class_means(labelled, epochs)
    if not len(means):
        return []
    with painter.grid(means["channel"].nunique(), 3, 2.2) as sheet:
        reach = max(1.3 * means["mean"].abs().max(), 0.02)
        for ax, (emotion, own) in zip(sheet.axes, means.groupby("channel", sort=False), strict=True):
            for label in painter.ordered(own["class"]):
                mean, colour = own[own["class"] == label], painter.colour(label, labelled.classes)
                ax.fill_between(mean["time"], mean["low"], mean["high"], color=colour, alpha=0.15, linewidth=0)
                ax.plot(mean["time"], mean["mean"], color=colour, label=label)
            ax.axhline(0, color=GREY, linewidth=0.6, linestyle=":")
            ax.set(title=emotion, xlabel="seconds from onset", ylabel="rise", ylim=(-reach / 2, reach), xlim=(0, None))
        sheet.legend()
    caption = "Each emotion's probability above its baseline: means over participants, with 95% bands."
    return [figure(f"{name}-emotions", caption, sheet.svg, means)]
