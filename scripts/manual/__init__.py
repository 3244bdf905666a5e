"""Generates the manual's reference from the code. `python -m scripts.manual` writes it again."""
