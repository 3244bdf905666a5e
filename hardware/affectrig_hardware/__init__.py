"""Everything that talks to a device: signal sources, the recorder, sound, triggers and the simulated participant."""
