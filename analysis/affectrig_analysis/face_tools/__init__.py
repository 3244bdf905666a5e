"""The face tools that work outside a study: `face`, `face-audit`, `face-train` and the rig test's camera check."""
