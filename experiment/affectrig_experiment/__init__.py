"""Plans a participant's session, and runs or simulates it.

Imports run one way, from left to right: launch, supervision, console and presentation, simulation and protocols,
sequence, design and messages, languages.
"""
