"""Facial expression, from video frames or from another tracker's table.

`tracking` runs the `networks` on pictures, and gives a `track.Track` of landmarks. `frames` turns a track into a table
with a row for each frame, using `geometry` for pose and movement, and `regions` or `trained` for emotions.
`responses` compares a stimulus's frames with its baseline's. No picture leaves the machine or reaches a result.
"""
