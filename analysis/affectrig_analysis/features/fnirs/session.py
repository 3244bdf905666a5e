"""A run's fNIRS: cleaned as a whole, then scored trial by trial."""

import numpy as np

from affectrig.config.scoring import FNIRS_LAG_SECONDS
from affectrig.data.channels import Channel
from affectrig.data.optodes import SHORT_BELOW_MM, has_optode_name, optodes_of
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.data.scorability import unscorable_channels
from affectrig.phrases import first_few
from affectrig.store.attempts import Attempt
from affectrig_analysis.features.fnirs.cleaning import Cleaned, Stretch, clean
from affectrig_analysis.features.fnirs.haemoglobin import FASTEST_DENSITY, FASTEST_MICROMOLAR
from affectrig_analysis.features.fnirs.response import LONG_STIMULUS_SECONDS, trial_betas
from affectrig_analysis.features.results import FeatureResults, RunTrials
from affectrig_analysis.features.time_courses import Epoch
from affectrig_analysis.features.usability import channel_faults

AFTER_ONSET = 4.0
EPOCH_TIMES = np.arange(-5, 26, dtype=np.float64)


def score_fnirs(run: RunTrials, contents: Contents, findings: FeatureResults) -> None:
    for recording, attempts in run.shared_out(contents, "fnirs", "fNIRS", findings):
        optodes = optodes_of(recording.channels)
        unnamed = [c.name for c in recording.channels if c.kind == "fnirs" and not has_optode_name(c)]
        if unnamed:
            cause = unscorable_channels([Channel(unnamed[0], "fnirs")], 0)[0]
            findings.leave_out(run.session_keys, f"fNIRS channels {first_few(unnamed, 4)}", cause)
        cleaned = clean(recording, run.shown, run.scoring)
        for name, cause in cleaned.faults.items():
            findings.leave_out(run.session_keys, f"fNIRS optode {name}", cause)
        long = _blocks_of_long_stimuli(run)
        kept = sum(_score_trial(run, recording, cleaned, a, a.trial.block in long, findings) for a in attempts)
        for stretch in cleaned.stretches if "glm" in run.scoring.features else []:
            _add_betas(run, cleaned, stretch, attempts, findings)
        findings.cleaning.setdefault("fnirs", []).append(
            run.session_keys
            | {"optodes": len(optodes), "left_out": ", ".join(cleaned.faults), "median_coupling": cleaned.coupling}
            | {"trials": len(attempts), "trials_kept": kept}
        )
        if kept:
            _describe(run, cleaned, long, findings)


def summary_features(name: str, micromolar: Samples) -> dict[str, float]:
    """Of one optode's HbO and HbR × samples."""
    (hbo, hbr), found = micromolar, dict[str, float]()
    for signal, values in {"hbo": hbo, "hbr": hbr, "hbt": hbo + hbr, "oxy": hbo - hbr}.items():
        each = {"mean": values.mean(), "median": np.median(values), "sd": values.std(ddof=1)}
        each |= {"max": values.max(), "min": values.min(), "range": np.ptp(values)}
        found |= {f"{name}_{signal}_{statistic}": float(value) for statistic, value in each.items()}
    return found


def _blocks_of_long_stimuli(run: RunTrials) -> list[str]:
    """A whole block is filtered alike, so that its trials can be compared."""
    long = (a.trial.block for a in run.attempts if a.span and a.span[1] - a.span[0] > LONG_STIMULUS_SECONDS)
    return [] if run.scoring.recipe == "paper" else list(dict.fromkeys(long))


def _score_trial(
    run: RunTrials, recording: Recording, cleaned: Cleaned, attempt: Attempt, is_long: bool, findings: FeatureResults
) -> bool:
    baseline, keys = attempt.baseline(run.scoring.baseline), run.keys(attempt)
    assert baseline and attempt.span
    (onset, offset), slack = attempt.span, 1.5 / recording.rate
    window = (onset, offset) if run.scoring.recipe == "paper" else (onset + AFTER_ONSET, offset + FNIRS_LAG_SECONDS)
    stretch = next(
        (s for s in cleaned.stretches if s.times[0] - slack <= baseline[0] and window[1] <= s.times[-1] + slack), None
    )
    if not stretch:
        reason = "the recording has a gap, or ends before the response" if cleaned.optodes else "no optode can be used"
        findings.leave_out(keys, "fNIRS", reason)
        return False
    rest, during, whole = (
        slice(*np.searchsorted(stretch.times, w)) for w in (baseline, window, (baseline[0], window[1]))
    )
    if rest.stop == rest.start or during.stop - during.start < 2:
        findings.leave_out(keys, "fNIRS", "the baseline or the stimulus holds too few samples")
        return False
    curves, micromolar = {}, stretch.for_long_stimuli if is_long else stretch.micromolar
    for optode, values, missing in zip(cleaned.optodes, micromolar, stretch.missing, strict=True):
        faults = channel_faults(recording, optode.signals.values(), baseline[0], window[1]).values()
        if fault := next(filter(None, faults), "its light was lost or saturated" * bool(missing[whole].any())):
            findings.leave_out(keys, f"fNIRS optode {optode.name}", fault)
            continue
        change = values - values[:, rest].mean(axis=1, keepdims=True)
        findings.add("fnirs", keys, summary_features(optode.name, change[:, during]))
        for signal, curve in zip(("hbo", "hbr"), change, strict=True):
            curves[f"{optode.name} {signal}"] = np.interp(onset + EPOCH_TIMES, stretch.times, curve, np.nan, np.nan)
    if curves:
        findings.epochs.append(
            Epoch(run.viewing(attempt), "fnirs", list(curves), EPOCH_TIMES, np.array([*curves.values()], "f4"))
        )
    return bool(curves)


def _add_betas(
    run: RunTrials, cleaned: Cleaned, stretch: Stretch, attempts: list[Attempt], findings: FeatureResults
) -> None:
    spans = [
        span for span in run.shown if stretch.times[0] - 20 < span[1] and span[0] < stretch.times[-1] - AFTER_ONSET
    ]
    inside = [attempt for attempt in attempts if attempt.span in spans]
    if not inside:
        return
    betas = trial_betas(stretch.unfiltered.reshape(-1, len(stretch.times)), stretch.times, spans)
    names = [f"{optode.name}_{signal}" for optode in cleaned.optodes for signal in ("hbo", "hbr")]
    for attempt in inside:
        keys, own = run.keys(attempt), betas[:, spans.index(attempt.span or spans[0])]
        scored = findings.row("fnirs", keys)
        findings.add(
            "fnirs_glm", keys, {f"{n}_beta": float(b) for n, b in zip(names, own, strict=True) if f"{n}_mean" in scored}
        )


def _describe(run: RunTrials, cleaned: Cleaned, long: list[str], findings: FeatureResults) -> None:
    scoring, first = run.scoring, cleaned.optodes[0]
    findings.settings_used.add("motion_correction")
    if first.is_haemoglobin:
        findings.did("fNIRS came as haemoglobin.")
    else:
        findings.settings_used.add("path_factor")
        # Each of Artinis's emitters has a wavelength of its own.
        ranked = zip(*(map(int, optode.signals) for optode in cleaned.optodes), strict=False)
        wavelengths = " and ".join("–".join(map(str, sorted({min(nm), max(nm)}))) for nm in ranked)
        if is_assumed := not all(optode.channel.spacing_mm for optode in cleaned.optodes):
            findings.settings_used.add("spacing_mm")
            findings.note(
                f"the optodes' spacing is not recorded, so it is taken as {scoring.spacing_mm:g} mm "
                "(scoring.spacing_mm)."
            )
        findings.did(
            f"fNIRS at {wavelengths} nm{', less ambient light,' * (first.ambient is not None)} became "
            "haemoglobin by the modified Beer–Lambert law, with Prahl's extinction coefficients as in MNE and a path "
            f"length factor of {scoring.path_factor:g}. Dead, dark and saturated optodes were left out."
        )
        if is_assumed:
            findings.did(f"The optodes' spacing was taken to be {scoring.spacing_mm:g} mm.")
    if np.isfinite(cleaned.coupling):
        findings.did("Optodes with a scalp coupling index under 0.5 were left out.")
    if scoring.mends_motion:
        fastest = f"{FASTEST_MICROMOLAR:g} µM/s" if first.is_haemoglobin else f"{FASTEST_DENSITY:g} OD/s"
        findings.did(f"Motion was repaired by TDDR, within 2 s of a slope over five robust SDs and {fastest}.")
    if cleaned.short:
        findings.did(
            f"Pairs under {SHORT_BELOW_MM:g} mm were taken as short-separation channels. Those at a pair's source or "
            "detector, or else the mean of all, were regressed out of its HbO and HbR, beside the expected response."
        )
    if scoring.recipe == "paper":
        steps = (
            "low-passed at 0.1 Hz and reduced to the FastICA component that best follows a double-gamma response to "
            "all stimuli"
        )
        window = "during the stimulus"
    else:
        steps, window = "filtered to 0.01–0.2 Hz with zero phase", "from 4 s after onset to 7 s after offset"
        slow = "low-passed at 0.2 Hz with zero phase, less a polynomial drift that was fitted beside the responses"
        if long:
            is_all = {attempt.trial.block for attempt in run.attempts} == set(long)
            steps = slow if is_all else f"{steps}; but for the long stimuli of {' and '.join(long)}, {slow}"
    findings.did(
        f"Haemoglobin was {steps}. The features are the mean, median, SD, maximum, minimum and range of HbO, HbR, "
        f"their sum and their difference {window}, less the mean of {run.baseline_in_words}."
    )
