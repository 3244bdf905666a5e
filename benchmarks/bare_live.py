"""The live estimate that a lab would write with mne-lsl and scikit-learn. It needs `pip install mne-lsl`."""

import math
import sys
import time

import numpy as np
from mne_lsl.lsl import StreamInfo, StreamOutlet
from mne_lsl.stream import StreamLSL
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

rng = np.random.default_rng(0)
model = make_pipeline(StandardScaler(), Ridge()).fit(rng.normal(size=(100, 2)), rng.normal(size=100))
stream = StreamLSL(bufsize=2, name=sys.argv[1]).connect(acquisition_delay=0.001, processing_flags=["clocksync"])
stream.filter(20, 400, picks="all").notch_filter(50, picks="all")
outlet, tick = StreamOutlet(StreamInfo(sys.argv[2], "Estimates", 1, 0, "float64", sys.argv[2])), 0
while True:
    if not stream.n_new_samples:
        time.sleep(0.0005)
        continue
    data, times = stream.get_data(winsize=1)
    if (latest := math.floor(times[-1] * 10)) > tick:
        tick = latest
        estimate = model.predict(np.log(np.abs(data).mean(axis=1) + 1e-12)[None])
        outlet.push_sample(estimate, timestamp=tick / 10)
