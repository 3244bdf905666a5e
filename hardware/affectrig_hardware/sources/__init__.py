"""Signal sources: LSL streams, BrainFlow boards, cameras, and simulated or replayed devices."""
