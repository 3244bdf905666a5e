"""The tools that work outside a study: `face`, `pose`, `voice`, `face-audit`, `face-train` and the camera check."""
