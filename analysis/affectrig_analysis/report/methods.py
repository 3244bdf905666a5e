"""Writes the report's Methods in APA style, from what was recorded and from the parameters that ran."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain

import pandas as pd

from affectrig.config.scoring import ResponseTimeRule, Scoring
from affectrig.parsing import parse_number
from affectrig.people.roster import Participant, canonical_id
from affectrig.phrases import counted, first_few, listed
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.counts import Totals
from affectrig_analysis.features.response_times import ERROR, MISS, OUTLIER, RESPONSES, rule_in_words, speeded_names
from affectrig_analysis.features.session_scores import SessionScores
from affectrig_analysis.features.trials import REDONE, REPEATED
from affectrig_analysis.report import apa
from affectrig_analysis.report.document import Element, Heading, Paragraph
from affectrig_analysis.report.summary import decisions_by_hand, sessions_not_analysed
from affectrig_analysis.results import Results
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.contrasts import scaled
from affectrig_analysis.stats.effects.design import MOST_LEVELS
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.effects.variables import stimulus_column
from affectrig_analysis.stats.screening import trial_counts
from affectrig_analysis.stats.waveforms import PERMUTATIONS

_CITATIONS = {
    "Picard)": "Picard; Ablin et al., 2018)",
    "NeuroKit2": "NeuroKit2 (Makowski et al., 2021)",
    "(TDDR)": "(TDDR; Fishburn et al., 2019)",
    "was smoothed by a Hann window": "was smoothed (Blumenthal et al., 2005) by a Hann window",
    "across blinks and abrupt changes (": "across blinks and abrupt changes (Kret & Sjak-Shie, 2019; ",
}
"""The sentences on each signal get a citation where they first use these words."""
_TO_ADD = (
    "Still to add, since the data do not show it: ethics approval and consent; recruitment, inclusion criteria and "
    "payment; how the sample size was decided, and any preregistration; the source of the stimuli and the viewing "
    "conditions{sensors}{people}."
)


def methods_section(
    scores: CohortScores,
    results: Results,
    effects: StudyEffects,
    scoring: Scoring,
    people: list[Participant],
    models: list[str],
) -> list[Element]:
    """`models` are the paragraphs on the predictive models."""
    sessions = [session for session in scores.sessions if session.counts["scored"]]
    analysed = results.data[results.data["excluded"] == ""]
    demographics = _demographics(people, set(analysed["participant"]))
    parts = {
        "Participants": [" ".join([*_participants(results, analysed, scores), *demographics])],
        "Stimuli and procedure": [" ".join([*_stimuli(analysed), *_by_session([s.procedure for s in sessions])])],
        "Recording": [" ".join(_by_session([session.recording for session in sessions]))],
        "Signal processing and measures": [
            *_processing(sessions, scoring.recipe),
            " ".join(_features(results, effects)),
            " ".join(_speeded_responses(scores, results, scoring.response_times)),
        ],
        "Exclusions": [" ".join(_exclusions(results, analysed, effects))],
        "Statistical analysis": [" ".join(_statistics(effects, results.statistics))],
        "Continuous ratings and predictive models": models,
    }
    sensors = (
        "; the make of each amplifier, and the placement and impedance of its sensors"
        if any(s.recording for s in sessions)
        else ""
    )
    ages = (
        "; age and gender, which the columns age and gender of participants.csv would supply"
        if not demographics
        else ""
    )
    blocks: list[Element] = [
        Heading("Methods text"),
        Paragraph(_TO_ADD.format(sensors=sensors, people=ages), quiet=True),
    ]
    for title, paragraphs in parts.items():
        if any(paragraphs):
            blocks += [Heading(title, 3), *(Paragraph(text, is_apa=True) for text in paragraphs if text)]
    cited = apa.cited_in(" ".join(text for paragraphs in parts.values() for text in paragraphs))
    return [*blocks, *([Heading("References", 3)] if cited else []), *(Paragraph(text, is_apa=True) for text in cited)]


def _by_session(sentences: list[list[str]]) -> list[str]:
    """Each sentence once. One that does not hold for all sessions says for how many it does."""
    counts = Counter(sentence for of_session in sentences for sentence in of_session)
    return [text if count == len(sentences) else f"{text} (Sessions: {count}.)" for text, count in counts.items()]


def _participants(results: Results, analysed: pd.DataFrame, scores: CohortScores) -> Iterator[str]:
    totals = Totals.of(results.counts)
    yield (
        f"{'Simulated data' if results.simulated else 'Data'} from {counted(totals.participants, 'participant')} in "
        f"{counted(totals.sessions, 'session')} were analysed."
    )
    for name in scores.conditions:
        levels = analysed[analysed[name].fillna("") != ""].groupby("participant")[name]
        if len(levels) and levels.nunique().max() == 1:
            sizes = levels.first().value_counts().sort_index()
            yield (
                f"The between-participant factor {name} had the levels "
                f"{listed([f'{level} (n = {n})' for level, n in sizes.items()])}."
            )
    visits = results.counts[results.counts["scored"] > 0].groupby("participant").size()
    if len(visits) and visits.max() > 1:
        every = "both" if visits.max() == 2 else f"all {visits.max()}"
        yield f"Of the participants, {(visits == visits.max()).sum()} gave data in {every} visits."
    for reason, count in Counter(
        reason for _, reason in sessions_not_analysed(results.counts, results.left_out)
    ).items():
        yield (
            f"{counted(count, 'further participant or visit', 'further participants or visits')} gave no data "
            f"({reason})."
        )


def _demographics(people: list[Participant], analysed: set[str]) -> list[str]:
    """Describe the roster's columns `age`, and `gender` or `sex`."""
    ids = set(map(canonical_id, analysed))
    rows, sentences = [person.columns for person in people if canonical_id(person.id) in ids], []
    ages = pd.Series([parse_number(row.get("age", "")) for row in rows], dtype=float).dropna()
    if len(ages) > 1:
        known = "" if len(ages) == len(ids) else f", n = {len(ages)}"
        sentences.append(
            f"They were {ages.min():g} to {ages.max():g} years old (M = {ages.mean():.1f}, SD = "
            f"{ages.std():.1f}{known})."
        )
    for name in ("gender", "sex"):
        if counts := Counter(row[name].lower() for row in rows if row.get(name)):
            sentences.append(
                f"Their {name} was recorded as {listed([f'{value} (n = {n})' for value, n in counts.most_common()])}."
            )
    return sentences


def _stimuli(analysed: pd.DataFrame) -> Iterator[str]:
    named = analysed[analysed["stimulus"] != ""].drop_duplicates(["block", "label", stimulus_column(analysed)])
    for block, stimuli in named.groupby("block", sort=False):
        labels = []
        for label, rows in stimuli[stimuli["label"] != ""].groupby("label"):
            norms = {name: rows[f"norm_{name}"].dropna().astype(float) for name in ("valence", "arousal")}
            described = [
                f"normative {name} M = {v.mean():.2f}, SD = {v.std():.2f}" for name, v in norms.items() if len(v) > 1
            ]
            labels.append(f"{len(rows)} {label}" + (f" ({'; '.join(described)})" if described else ""))
        kinds = f": {listed(labels)}" if 0 < len(labels) <= MOST_LEVELS else ""
        yield (
            f"The block '{block}' used "
            f"{counted(stimuli[stimulus_column(stimuli)].nunique(), 'stimulus', 'stimuli')}{kinds}."
        )


def _processing(sessions: list[SessionScores], recipe: str) -> list[str]:
    """A paragraph on the software, one on each modality, and one on each named measure."""
    sentences = [session.results.methods for session in sessions]
    topics = {text: topic for session in sessions for text, topic in session.results.method_topics.items()}
    paragraphs: dict[str, list[str]] = {}
    for text, counted_text in zip(dict.fromkeys(chain(*sentences)), _by_session(sentences), strict=True):
        paragraphs.setdefault(topics.get(text, text), []).append(counted_text)
    versions = library_versions()
    uses_mne = any(topic in ("EEG", "fNIRS") for topic in paragraphs) or any(
        "EEG" in text for text in chain(*sentences)
    )
    with_mne = f" and MNE-Python {versions['mne']} (Gramfort et al., 2013)" if uses_mne else ""
    opening = f"The data were scored with affectrig {versions['affectrig']}{with_mne}, using the recipe '{recipe}'."
    text = "\n".join([opening, *map(" ".join, paragraphs.values())])
    for words, cited in _CITATIONS.items():
        text = text.replace(words, cited, 1)
    return text.split("\n")


def _features(results: Results, effects: StudyEffects) -> Iterator[str]:
    """Define the main features that were tested, in the codebook's words."""
    meanings = results.codebook.set_index("column")["meaning"]
    titles = {variable.name: variable.title for variable, _, _ in effects.tested() if variable.role == "feature"}
    for name, title in titles.items():
        meaning = str(meanings[name]).partition(", as in features/")[0].removesuffix(".")
        yield f"The automatically scored feature '{title}' is {meaning[0].lower()}{meaning[1:]}."


def _speeded_responses(scores: CohortScores, results: Results, rule: ResponseTimeRule) -> Iterator[str]:
    """State the rule for response times with what it removed, and how exact the steps in frames were."""
    data, names = results.data[results.data["excluded"] == ""], speeded_names(scores)
    if names:
        yield f"A response time was left out if {rule_in_words(rule)}."
    for name in names:
        reasons = results.left_out.loc[results.left_out["what"] == f"{name}_rt", "reason"].astype(str)
        if total := len(reasons) + data[f"{name}_rt"].count():
            errors, misses, outliers = (reasons.str.startswith(cause).sum() / total for cause in (ERROR, MISS, OUTLIER))
            if f"{name}_accuracy" in data:
                yield (
                    f"For {name}, that removed {errors:.1%} as errors, {misses:.1%} as misses and {outliers:.1%} as "
                    "outliers."
                )
            else:  # without a right key, a trial with no press is neither an error nor a miss
                yield f"For {name}, that removed {outliers:.1%} of the key presses as outliers."
    if any(f"{name}_accuracy" in data for name in names):
        yield (
            "Accuracy was analysed as 1 or 0 in each trial, so its effects are differences in the share of correct "
            "responses."
        )
    if "wrong_frames" in data and len(flags := data["wrong_frames"].dropna()):
        wrong = (flags == "yes").sum()
        kept = f" The other {counted(wrong, 'trial was', 'trials were')} kept." if wrong else ""
        yield (
            f"Steps that were timed in frames had exactly their duration in {len(flags) - wrong:,} of {len(flags):,} "
            f"trials.{kept}"
        )


def _exclusions(results: Results, analysed: pd.DataFrame, effects: StudyEffects) -> Iterator[str]:
    totals = results.counts[["begun", "excluded", "repeated", "incomplete"]].sum()
    causes = {
        "excluded": ("was excluded by the researchers", "were excluded by the researchers"),
        "repeated": ("was a repeated attempt", "were repeated attempts"),
        "incomplete": ("was not completed", "were not completed"),
    }
    lost = [counted(totals[name], *words) for name, words in causes.items() if totals[name]]
    yield (
        f"Of the {totals['begun']:,} trials that were begun, apart from practice, "
        f"{listed(lost) or 'none was excluded as a whole'}."
    )
    if len(
        reasons := results.data.loc[results.data["excluded"] != "", "excluded"].loc[
            lambda r: ~r.isin([REPEATED, REDONE])
        ]
    ):
        yield (
            "The researchers' reasons were: "
            f"{first_few([f'{reason} ({n})' for reason, n in reasons.value_counts().items()], 8)}."
        )
    if decisions := list(decisions_by_hand(results.counts, results.left_out, with_excluded=False)):
        yield f"By the researchers' decision, {listed(decisions)}."
    shares = [f"100% for {name}" for name in effects.without_values]
    behavioural = results.features[RESPONSES].columns if RESPONSES in results.features else []
    signals = [v for v in effects.variables if v.role in ("measure", "feature") and v.name not in behavioural]
    for variable in signals:
        remaining = analysed[(analysed["status"] == "complete") | analysed[variable.name].notna()]
        kept, all_trials = trial_counts(variable, remaining)
        if kept.sum() < all_trials.sum():
            share = f"{1 - kept.sum() / all_trials.sum():.1%} for {variable.title} in '{variable.block}'"
            shares.append(
                f"{share} (leaving M = {kept.mean():.1f} trials per participant, range {kept.min()}–{kept.max()})"
            )
    if shares:
        yield f"The shares of the remaining trials that were lost to artifacts or missing signal were {listed(shares)}."
    elif signals:
        yield "No trial was lost to artifacts or missing signal."


def _models(effects: StudyEffects) -> Iterator[str]:
    tested = list(effects.tested())
    if mixed := {variable.is_averaged for variable, tests, _ in tested if tests.terms is not None}:
        fits = [tests for _, tests, _ in tested if tests.terms is not None]
        values = {False: "the single trials", True: "the values of each participant's average waveforms"}
        data = " or to ".join(values[is_averaged] for is_averaged in sorted(mixed))
        has_stimuli = any(tests.has_stimuli for tests in fits)
        by_stimulus = ", and by stimulus for each of these, other than the visit, that varied within stimuli"
        yield (
            f"Linear mixed models were fitted to {data} by restricted maximum likelihood, with "
            f"{effects.random_effects()}.{' This follows Judd et al. (2012).' if has_stimuli else ''} As far as the "
            "design could determine them, the models had correlated random intercepts and slopes by participant for "
            f"each within-participant factor{by_stimulus if has_stimuli else ''}, and one variance for each "
            "interaction of those factors."
        )
        if simplified := sum(tests.was_simplified for tests in fits):
            yield (
                f"Where that fit was singular or failed ({simplified} of {counted(len(fits), 'model')}), each factor's "
                "slopes were replaced by one variance."
            )
        yield (
            "Variances that were estimated as zero were dropped. Type III tests used Satterthwaite's degrees of "
            "freedom (Kuznetsova et al., 2017), which approach the number of trials where such a variance is zero. "
            "The effect size d is a difference divided by the total SD of the "
            "modelled values (Westfall et al., 2014), and ηp² was derived from F and its degrees of freedom."
        )
        if any(len(tests.factors) > 1 for tests in fits):
            yield (
                "The differences b are between marginal means, in which all cells have equal weight. The means M are "
                "over each participant's trials, so the two can disagree where cells have unequal numbers of trials."
            )
    if (effects.table["model"] == "anova").any():
        yield (
            f"Type III ANOVAs on the participants' means were computed{' as well' if mixed else ''}, with the "
            "Greenhouse–Geisser correction, and without participants who lacked a condition."
        )
    if others := [effects.title_of(variable) for variable, tests, _ in tested if tests.terms is None]:
        yield (
            f"The ANOVA is reported for {listed(others)}, where no mixed model could be fitted. Its effect sizes dz "
            "and, between groups, d are in SDs of the participants' contrast scores."
        )


def _statistics(effects: StudyEffects, statistics: Statistics) -> Iterator[str]:
    if not (tested := list(effects.tested())):
        return
    designs: dict[str, dict[str, list[str]]] = {}
    for variable, tests, _ in tested:
        design = " × ".join(factor.name for factor in tests.factors)
        designs.setdefault(variable.block, {}).setdefault(design, []).append(variable.title)
    factors = []
    for block, titles in designs.items():
        usual = max(titles, key=lambda design: len(titles[design]))
        others = [f"{design} for {listed(names)}" for design, names in titles.items() if design != usual]
        factors.append(f"{usual} in '{block}'" + (f" (but {'; '.join(others)})" if others else ""))
    yield f"Each dependent variable was analysed with all main effects and interactions of {listed(factors)}."
    yield from _models(effects)
    for name, weights in effects.planned.items():
        if (effects.table["contrast"] == name).any():
            parts = [
                f"{factor} ({', '.join(f'{level} {w:+.3g}' for level, w in scaled(levels).items())})"
                for factor, levels in weights.items()
            ]
            yield f"The planned contrast '{name}' weighted {' by '.join(parts)}.".replace(" -", " −")
    has_features = any(variable.role == "feature" for variable, _, _ in tested)
    yield (
        "Tests were two-sided, with α = .05. Within each variable, p-values were corrected (Holm, 1979) separately "
        "over its terms, over each factor's pairwise comparisons, and over its planned contrasts. A pairwise "
        "comparison was given its factor's corrected p-value where that was larger. Named measures and answers were "
        "not corrected for each other."
    )
    if has_features:
        yield (
            "For the automatically scored features, each p-value was then also corrected for the false discovery rate "
            "over the features of its block (Benjamini & Hochberg, 1995)."
        )
    if clusters := [table for name, table in statistics.items() if name.endswith("-clusters")]:
        maps = " and scalp maps" if any(table["electrodes"].notna().any() for table in clusters) else ""
        yield (
            f"Waveforms{maps} were compared between pairs of levels by cluster-based permutation tests over "
            f"participants (Maris & Oostenveld, 2007), with {PERMUTATIONS:,} permutations (or all, if there were "
            "fewer), a cluster-forming threshold of p < .05 and no correction over pairs. The waveforms' bands are "
            "95% confidence intervals, within participants (Morey, 2008) unless they compare groups."
        )
    if any(variable.role == "measure" for variable, _, _ in tested):
        yield (
            "The precision of each participant's values was quantified by the standardised measurement error (Luck "
            "et al., 2021)."
        )
    if "reliability" in statistics:
        yield "Split-half reliability was the correlation of odd and even trials, with the Spearman–Brown correction."
