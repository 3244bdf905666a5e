"""The files that affectrig writes in a study: plans, journals, imports, corrections, checksums and the register."""
