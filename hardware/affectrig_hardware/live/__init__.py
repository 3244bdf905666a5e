"""The processes that estimate a rating while the session runs. The recording never waits for them."""
