"""Finds eye and muscle components, and takes them out."""

import warnings
from dataclasses import dataclass

import mne
import numpy as np
from scipy import ndimage, signal, stats

from affectrig.data.electrodes import near_the_eyes
from affectrig.data.recording import Samples
from affectrig_analysis.features.eeg.bands import half_overlapping_seconds

LEAST_CHANNELS = 4
MOST_COMPONENTS = 24
SAMPLES_FOR_EACH_WEIGHT = 20
MOST_SAMPLES = 50_000
TOLERANCE, MOST_ITERATIONS = 1e-7, 500
EYE_HZ, EYE_SHARE, EYE_CORRELATION = 5.0, 0.65, 0.7
EYE_TOP_HZ, EYE_SDS, EYE_MARGIN_SECONDS = 7.0, 3.0, 0.6
MOST_EYES = 3
MUSCLE_BOTTOM_HZ = 15.0
MUSCLE_SLOPE, BURSTY_MUSCLE_SLOPE, BURSTY_KURTOSIS = 0.2, -0.3, 2.0


@dataclass(frozen=True)
class Artefacts:
    mixing: Samples
    """Channels × components."""
    unmixing: Samples
    is_eye: Samples
    """Of each component. The others are muscle."""

    @property
    def eyes(self) -> int:
        return int(self.is_eye.sum())

    @property
    def muscles(self) -> int:
        return len(self.is_eye) - self.eyes

    def part_of(self, values: Samples, rate: float, whole: bool) -> Samples:
        """What is to go. With few electrodes a component also holds brain signal, most of which can be spared."""
        sources = self.unmixing @ values
        for source, is_eye in zip(sources, self.is_eye, strict=True) if not whole else ():
            edges = (None, EYE_TOP_HZ) if is_eye else (MUSCLE_BOTTOM_HZ, None)
            source[:] = mne.filter.filter_data(source, rate, *edges, verbose="error")
            source *= _while_it_stands_out(source, rate) if is_eye else 1
        return np.asarray(self.mixing @ sources)


def _while_it_stands_out(source: Samples, rate: float) -> Samples:
    """1 around each blink or glance and 0 elsewhere, with soft edges."""
    stands_out = np.abs(source) > EYE_SDS * 1.4826 * np.median(np.abs(source))
    widened = ndimage.maximum_filter1d(stands_out.astype(float), round(2 * EYE_MARGIN_SECONDS * rate))
    return np.asarray(ndimage.gaussian_filter1d(widened, rate * EYE_MARGIN_SECONDS / 4))


def find_artefacts(
    values: Samples, names: list[str], eog: Samples, rate: float, top_hz: float, seed: int
) -> Artefacts | None:
    """From channels × samples. None if there are too few of either for ICA."""
    spectrum = np.linalg.eigvalsh(np.atleast_2d(np.cov(values))) if values.shape[1] > 1 else np.zeros(1)
    # An average reference or a copied channel lowers the rank.
    count = min(int(np.sum(spectrum > 1e-6 * spectrum.max())), MOST_COMPONENTS)
    if count < LEAST_CHANNELS or values.shape[1] < SAMPLES_FOR_EACH_WEIGHT * count**2:
        return None
    raw = mne.io.RawArray(values * 1e-6, mne.create_info(len(names), rate, "eeg"), verbose="error")
    ica = mne.preprocessing.ICA(
        count,
        method="picard",
        fit_params={"extended": True, "ortho": True, "tol": TOLERANCE},
        max_iter=MOST_ITERATIONS,
        random_state=seed,
        verbose="error",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Gaussian components never settle, and are never the ones that go
        ica.fit(raw, decim=1 + values.shape[1] // MOST_SAMPLES, verbose="error")
    mixing, unmixing = ica.get_components(), ica.unmixing_matrix_ @ ica.pca_components_[:count]
    sources = unmixing @ values
    hz, power = signal.periodogram(half_overlapping_seconds(sources, rate), rate, "hann")
    power = power.mean(axis=1)  # Welch's method, several times as fast as SciPy's loop over the windows
    eyes = np.array(near_the_eyes(names))[np.abs(mixing).argmax(axis=0)]
    eyes &= power[:, hz < EYE_HZ].sum(axis=1) > EYE_SHARE * power.sum(axis=1)
    for channel in eog:
        eyes |= np.abs(np.corrcoef(channel, sources)[0, 1:]) > EYE_CORRELATION
    band = (hz > 6.5) & (hz < top_hz - 1.5)
    slopes = np.polyfit(np.log(hz[band]), np.log(power[:, band]).T, 1)[0]
    bursty = stats.kurtosis(sources, axis=1) > BURSTY_KURTOSIS
    muscles = ~eyes & (slopes > np.where(bursty, BURSTY_MUSCLE_SLOPE, MUSCLE_SLOPE))
    # Whatever the rules say, most components stay.
    strongest, steepest = np.argsort(-(mixing**2).sum(axis=0)), np.argsort(-slopes)
    gone = np.r_[strongest[eyes[strongest]][: min(MOST_EYES, count // 3)], steepest[muscles[steepest]][: count // 4]]
    return Artefacts(mixing[:, gone], unmixing[gone], eyes[gone])
