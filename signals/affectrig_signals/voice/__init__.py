"""The voice: `activity` finds the speech in a sound, `features` measures it with Praat, and `embedding` with Whisper.

Every function takes mono sound at SOUND_RATE, with 1 as full scale.
"""
