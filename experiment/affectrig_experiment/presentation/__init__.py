"""The participant's window and all that it shows."""
