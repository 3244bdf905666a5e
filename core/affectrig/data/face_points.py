"""The 41 points of a face. Right and left are the person's own, so the right eye is on a picture's left."""

GROUPS = {
    "brow_right": 5,  # from the picture's left to its right
    "brow_left": 5,
    "eye_right": 6,  # the corner on the picture's left, two on the upper lid, the other corner, two on the lower
    "eye_left": 6,
    "mouth": 8,  # three on the upper lip's outer edge, three on the lower's, then the inner edge of each
    "corner_right": 5,  # the corner itself, above it, below it, inside it, and the inner upper lip beside it
    "corner_left": 5,
    "nose": 1,
}
POINTS = tuple(f"{group}_{number}" for group, count in GROUPS.items() for number in range(1, count + 1))
POINT_CHANNELS = tuple(f"{point}_{axis}" for point in POINTS for axis in "xyz")
"""x runs to the picture's right, y down, and z away from the camera."""
EMOTIONS = ("neutral", "happiness", "sadness", "anger", "fear", "disgust", "surprise")
