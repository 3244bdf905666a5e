"""What participants said that they felt."""
