"""What is wrong at this moment, and whether the operator has chosen to go on in spite of it."""

from dataclasses import dataclass

from affectrig_experiment.presentation.window.messages import SOUND


@dataclass
class Alarm:
    text: str
    accepted: bool = False


class Alarms:
    def __init__(self) -> None:
        self.active: dict[str, Alarm] = {}

    @property
    def blocking(self) -> bool:
        return any(not alarm.accepted for alarm in self.active.values())

    def update(self, problems: dict[str, str]) -> tuple[dict[str, str], list[str]]:
        """Returns the alarms that are new, and the subjects that have recovered."""
        raised = {subject: text for subject, text in problems.items() if subject not in self.active}
        # While a whole device is away, nothing is known of its channels.
        cleared = [s for s in self.active if s not in problems and s.partition("/")[0] not in problems]
        for subject in cleared:
            del self.active[subject]
        for subject, text in problems.items():
            self.active.setdefault(subject, Alarm(text)).text = text
        return raised, cleared

    def accept_all(self) -> list[str]:
        subjects = [subject for subject, alarm in self.active.items() if not alarm.accepted and subject != SOUND]
        for subject in subjects:
            self.active[subject].accepted = True
        return subjects
