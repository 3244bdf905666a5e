"""Named measures, skin conductance and heart rate."""
