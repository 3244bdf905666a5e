"""`affectrig rig test`: a short session without a participant, which ends with a page on each part of the rig."""
