"""The file extensions of pictures, videos and sounds."""

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".apng", ".bmp", ".tif", ".tiff", ".webp", ".gif"}
CLIP_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".wmv", ".ogv", ".mts", ".flv"}
SOUND_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aif", ".aiff", ".wma"}
STIMULUS_SUFFIXES = PICTURE_SUFFIXES | CLIP_SUFFIXES | SOUND_SUFFIXES
