"""Aligns another system's recording with a run's clock, using the markers that both of them hold.

`markers` collects the marker times on each side, and `matching` fits a clock offset and drift to them. `sample_loss`
splits a fit where the file lost samples. `placement` finds the run that each part of the file belongs to, and
`recognition` decides whether the evidence is strong enough to accept the file.
"""
