"""Each trial's class, decoded from its features."""
