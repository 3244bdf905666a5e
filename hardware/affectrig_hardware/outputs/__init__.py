"""What the experiment sends to other equipment: sound and trigger codes."""
