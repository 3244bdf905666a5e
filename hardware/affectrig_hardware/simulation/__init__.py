"""A simulated participant, for the simulated rig and for simulated sessions. docs/simulation.md gives the effects."""
