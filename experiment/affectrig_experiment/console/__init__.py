"""The operator's page for the second monitor. Nothing that happens to it can reach the session, but its commands."""
