"""Finds eye and muscle components by independent component analysis (ICA), and reconstructs their artifacts."""

import warnings
from dataclasses import dataclass

import mne
import numpy as np
from scipy import ndimage, signal, stats

from affectrig.data.electrodes import near_the_eyes
from affectrig.data.recording import Samples
from affectrig_signals.filtering import Filter
from affectrig_signals.windows import half_overlapping

MIN_CHANNELS, MAX_COMPONENTS = 4, 24
SAMPLES_PER_WEIGHT, MAX_SAMPLES = 20, 25_000
TOLERANCE, MAX_ITERATIONS, SEED = 1e-7, 500, 0
EYE_HZ, EYE_SHARE, EYE_CORRELATION = 5.0, 0.65, 0.7
"""An eye component has this share of its power below this frequency, or this correlation with an EOG channel."""
EYE_TOP_HZ, EYE_SDS, EYE_MARGIN_SECONDS = 7.0, 3.0, 0.6
"""Its artifact lies below this frequency, and within this margin of where it exceeds so many robust SDs."""
MAX_EYE_COMPONENTS = 3
MUSCLE_SLOPE, BURSTY_MUSCLE_SLOPE, BURSTY_KURTOSIS = 0.2, -0.3, 2.0
"""A muscle component's log–log spectrum has a slope above the first value, or above the second if it is bursty."""
MUSCLE_BOTTOM_HZ = 15.0


@dataclass(frozen=True)
class ArtifactComponents:
    """The eye and muscle components of an ICA solution."""

    mixing: Samples
    """Channels × components."""
    unmixing: Samples
    """Components × channels."""
    is_eye: Samples
    """For each component, whether it is an eye component. The others are muscle components."""

    @property
    def eye_count(self) -> int:
        return int(self.is_eye.sum())

    @property
    def muscle_count(self) -> int:
        return len(self.is_eye) - self.eye_count

    def remove_from(self, values: Samples, rows: list[int], rate: float, whole_components: bool) -> None:
        """Subtracts the artifacts in place, from these rows of channels × samples.

        With few electrodes a component also holds brain signal. Unless `whole_components` is set, most of that is
        spared by keeping to the artifact's frequencies and, for the eyes, to its times.
        """
        sources = (self.unmixing @ np.eye(len(values))[rows]).astype(values.dtype) @ values
        sources = sources.astype(float)
        if not whole_components:
            for source, is_eye in zip(sources, self.is_eye, strict=True):
                if is_eye:
                    slow = Filter(high=EYE_TOP_HZ).apply(source, rate)
                    source[:] = slow * _deflection_mask(slow, rate)
                else:
                    source[:] = Filter(low=MUSCLE_BOTTOM_HZ).apply(source, rate)
        for row, weights in zip(rows, self.mixing, strict=True):
            values[row] -= weights @ sources


def find_artifact_components(
    values: Samples, names: list[str], eog: Samples, rate: float, top_hz: float
) -> ArtifactComponents | None:
    """Fits ICA on channels × samples in µV, low-pass filtered at `top_hz`. None if there are too few of either."""
    fitted = values[:, spread_evenly(values.shape[1])].astype(float)
    eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.cov(fitted))) if values.shape[1] > 1 else np.zeros(1)
    # An average reference or a duplicated channel lowers the rank.
    count = min(int(np.sum(eigenvalues > 1e-6 * eigenvalues.max())), MAX_COMPONENTS)
    if count < MIN_CHANNELS or values.shape[1] < SAMPLES_PER_WEIGHT * count**2:
        return None
    mixing, unmixing = _fit(fitted, rate, count)
    sources = unmixing.astype(values.dtype) @ values
    # This is Welch's method, several times as fast as SciPy's loop over the windows.
    hz, windows = np.fft.rfftfreq(round(rate), 1 / rate), half_overlapping(sources, round(rate))
    power = np.array([signal.periodogram(source, rate, "hann")[1].mean(axis=0) for source in windows])
    is_eye = np.array(near_the_eyes(names))[np.abs(mixing).argmax(axis=0)]
    is_eye &= power[:, hz < EYE_HZ].sum(axis=1) > EYE_SHARE * power.sum(axis=1)
    for channel in eog:
        is_eye |= np.abs([np.corrcoef(channel, source)[0, 1] for source in sources]) > EYE_CORRELATION
    band = (hz > 6.5) & (hz < top_hz - 1.5)
    slopes = np.polyfit(np.log(hz[band]), np.log(power[:, band]).T, 1)[0]
    is_bursty = stats.kurtosis(unmixing @ fitted, axis=1) > BURSTY_KURTOSIS
    is_muscle = ~is_eye & (slopes > np.where(is_bursty, BURSTY_MUSCLE_SLOPE, MUSCLE_SLOPE))
    # However many components meet the criteria, only the clearest few are removed.
    strongest, steepest = np.argsort(-(mixing**2).sum(axis=0)), np.argsort(-slopes)
    eyes = strongest[is_eye[strongest]][: min(MAX_EYE_COMPONENTS, count // 3)]
    removed = np.r_[eyes, steepest[is_muscle[steepest]][: count // 4]]
    return ArtifactComponents(mixing[:, removed], unmixing[removed], is_eye[removed])


def spread_evenly(count: int) -> Samples:
    """The indices of up to MAX_SAMPLES of so many samples. Neighbouring samples add little to a fit but time."""
    return np.linspace(0, count - 1, min(count, MAX_SAMPLES)).round().astype(int)


def _fit(values: Samples, rate: float, count: int) -> tuple[Samples, Samples]:
    """The mixing and unmixing matrices of `count` components, by MNE's Picard."""
    raw = mne.io.RawArray(values * 1e-6, mne.create_info(len(values), rate, "eeg"), verbose="error")
    ica = mne.preprocessing.ICA(
        count,
        method="picard",
        fit_params={"extended": True, "ortho": True, "tol": TOLERANCE},
        max_iter=MAX_ITERATIONS,
        random_state=SEED,
        verbose="error",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Gaussian components never converge, and are never removed
        ica.fit(raw, verbose="error")
    return ica.get_components(), ica.unmixing_matrix_ @ ica.pca_components_[:count]


def _deflection_mask(source: Samples, rate: float) -> Samples:
    """1 around each blink or saccade and 0 elsewhere, with tapered edges."""
    is_deflected = np.abs(source) > EYE_SDS * 1.4826 * np.median(np.abs(source))
    widened = ndimage.maximum_filter1d(is_deflected.astype(float), round(2 * EYE_MARGIN_SECONDS * rate))
    return np.asarray(ndimage.gaussian_filter1d(widened, rate * EYE_MARGIN_SECONDS / 4))
