"""What the operator's console and the trial viewer share: a protected server on this computer, and their look."""
