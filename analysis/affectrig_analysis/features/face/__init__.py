"""The face, from video or from another tracker's table. No picture of it leaves this machine, or reaches a result."""
