"""The body in a video: `tracking` finds its landmarks, and `gestures` measures movement, lean, shrugs and hands.

A track is an array of frames × LANDMARKS × 4: x, y and z in pixels, and the probability that the point is visible.
"""

LANDMARKS = (
    "nose",
    *(f"{side}_eye{part}" for side in ("left", "right") for part in ("_inner", "", "_outer")),
    *(
        f"{side}_{part}"
        for part in (
            *("ear", "mouth", "shoulder", "elbow", "wrist", "pinky", "index", "thumb"),
            *("hip", "knee", "ankle", "heel", "foot"),
        )
        for side in ("left", "right")
    ),
)
"""BlazePose's 33 landmarks, in its order. Left and right are the person's own."""
