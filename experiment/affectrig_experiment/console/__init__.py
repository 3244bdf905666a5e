"""The operator's web page. It runs in a separate process, so only its commands can affect the session."""
