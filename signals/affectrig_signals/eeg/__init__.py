"""EEG: one preprocessing pipeline, blink detection, band power and further feature sets."""
