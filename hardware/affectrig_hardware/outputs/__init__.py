"""What the experiment sends to other equipment: sound, trigger codes and stimulators' pulses."""
