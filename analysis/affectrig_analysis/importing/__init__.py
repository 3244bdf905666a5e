"""Takes in the files that other programs recorded."""
