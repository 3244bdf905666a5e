"""The simulated participant's voice: syllables of one vowel, which are higher and louder after an arousing stimulus."""

import numpy as np
from numpy.typing import NDArray

from affectrig_hardware.messages import Speaking
from affectrig_hardware.simulation.feelings import LEVELS, Feelings, seeded

RATE = 16_000
SYLLABLE_SECONDS, PHRASE_SYLLABLES, PAUSE_SYLLABLES = 0.25, 7, 2
AROUSAL_SEMITONES, AROUSAL_DB = 2.0, 2.0


class SimulatedVoice:
    """Speaks during each `speak` step that it has been told of, over a quiet background noise."""

    def __init__(self, feelings: Feelings):
        self._feelings = feelings
        self._noise = seeded(feelings.seed, feelings.person, "room")
        self._usual_hz = seeded(feelings.seed, feelings.person, "pitch").uniform(100, 220)
        self._speaking = Speaking(np.inf, np.inf)
        self._onset = self._hz = self._amplitude = 0.0

    def speaks(self, speaking: Speaking) -> None:
        feelings, self._speaking = self._feelings, speaking
        rng = seeded(feelings.seed, feelings.person, feelings.visit, "speech", speaking.step)
        arousal = feelings.effect * abs(LEVELS.get(speaking.label, 0))
        self._onset = speaking.start + rng.uniform(0.3, 0.6)
        self._hz = self._usual_hz * 2 ** ((AROUSAL_SEMITONES * arousal + rng.normal(0, 0.7)) / 12)
        self._amplitude = 3000 * 10 ** ((AROUSAL_DB * arousal + rng.normal(0, 1)) / 20)

    def sound(self, start: float, seconds: float) -> NDArray[np.int16]:
        times = start + np.arange(round(seconds * RATE)) / RATE
        sound = self._noise.normal(0, 10, len(times))
        is_due = (times >= self._onset) & (times < self._speaking.end)
        since = times[is_due] - self._onset
        syllable, within = np.divmod(since / SYLLABLE_SECONDS, 1)
        envelope = np.sqrt(np.sin(np.pi * within)) * (
            syllable % (PHRASE_SYLLABLES + PAUSE_SYLLABLES) < PHRASE_SYLLABLES
        )
        phase = 2 * np.pi * self._hz * (since + 0.005 * np.sin(2 * np.pi * since))
        sound[is_due] += self._amplitude * envelope * sum(np.sin(number * phase) / number for number in range(1, 13))
        return sound.clip(-32768, 32767).astype(np.int16)
