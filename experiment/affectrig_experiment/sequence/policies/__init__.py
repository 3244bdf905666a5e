"""The policies of adaptive blocks. Each module has the policy's name, and its function `choose` picks a stimulus.

A policy keeps no state. It is a function of what was shown and observed, so a resume needs only the journal.
"""
