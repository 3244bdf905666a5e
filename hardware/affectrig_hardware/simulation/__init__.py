"""A made-up participant, for the simulated rig and for simulated sessions."""
