"""Sources, the recorder, the camera, sound and triggers."""
