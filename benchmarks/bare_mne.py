"""The MNE script that a lab would write for `dense_eeg`: ICA, four average-referenced measures, and band power."""

import sys

import mne
import numpy as np
import pandas as pd

MEASURES = {
    "p1": (["O1", "Oz", "O2"], 0.08, 0.13),
    "n170": (["P7", "PO7", "P8", "PO8"], 0.14, 0.2),
    "epn": (["PO7", "PO8", "O1", "O2"], 0.2, 0.3),
    "lpp": (["Cz", "CPz", "Pz", "CP1", "CP2"], 0.4, 1),
}
BANDS = {"theta": (5, 8), "slow_alpha": (9, 10), "alpha": (9, 12), "beta": (13, 30)}


def score(path, output):
    mne.set_log_level("error")
    raw = mne.io.read_raw(path, preload=True).set_montage("colin27_1005").set_eeg_reference("average")
    events = mne.events_from_annotations(raw)[0]
    # As in MNE's tutorial, but on a tenth of the samples, and with the faster of its solvers.
    ica = mne.preprocessing.ICA(24, method="picard", random_state=0)
    ica.fit(raw.copy().filter(1, None), decim=10)
    raw.filter(0.1, 30)
    ica.exclude = ica.find_bads_eog(raw, ["Fp1", "Fp2"])[0]
    ica.apply(raw)
    epochs = mne.Epochs(raw, events, None, -0.2, 1, (-0.2, 0), reject={"eeg": 150e-6}, preload=True)
    table = pd.DataFrame(
        {
            name: epochs.get_data(picks, units="uV", tmin=start, tmax=end).mean(axis=(1, 2))
            for name, (picks, start, end) in MEASURES.items()
        },
        epochs.selection,
    )
    long = mne.Epochs(raw, events, None, -2, 4, None)
    spectra = [long.compute_psd("welch", 1, 30, *part, n_fft=1000, n_overlap=500) for part in ((-2, 0), (0, 4))]
    for band, (low, high) in BANDS.items():
        before, during = (np.log(spectrum.get_data(fmin=low, fmax=high).mean(axis=2)) for spectrum in spectra)
        table = table.join(pd.DataFrame(during - before, long.selection, raw.ch_names).add_suffix(f"_{band}"))
    table.to_csv(output)


if __name__ == "__main__":
    score(*sys.argv[1:])
