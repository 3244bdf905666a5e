"""What the trackers of the face and the body share."""
