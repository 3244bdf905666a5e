"""Loads all that a study shows, and finds every fault in it before anyone sits down."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from affectrig.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.errors import FaultList, UserError
from affectrig.files import relative_path, sha256
from affectrig.manifest import ManifestEntry, read_manifest
from affectrig.media import CLIP_SUFFIXES, Media, probe
from affectrig.plan import Plan, Stimulus
from affectrig.roster import Participant
from affectrig.settings.steps import AnswerStep, StimulusStep, answer_scales
from affectrig.settings.study_file import Block, StudySettings
from affectrig.study import Study
from affectrig_experiment.display.fonts import Fonts
from affectrig_experiment.ordering import shortest_possible_run
from affectrig_experiment.planner import fill, fill_step, make_plan, recall_prompt, translated_block, trial_values
from affectrig_experiment.wording import Wording, load_wording, words_path

Depth = Literal["thorough", "quick", "optional"]
"""How stimuli are opened: decoded whole, sampled, or only if they exist."""
GUESSED_CLIP_SECONDS = 15.0


@dataclass
class Materials:
    settings: StudySettings
    language: str
    wording: Wording
    fonts: Fonts
    stimuli: dict[str, list[Stimulus]] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)

    def all_stimuli(self) -> list[Stimulus]:
        return [stimulus for stimuli in self.stimuli.values() for stimulus in stimuli]

    def plan(self, person: Participant, session: int) -> Plan:
        assert person.slot
        return make_plan(self.settings, self.stimuli, self.wording, person.slot, session, person.columns)


def load_materials(study: Study, depth: Depth, faults: FaultList, language: str = "") -> Materials:
    settings, language = study.settings, language or study.settings.language
    font = study.folder / settings.font if settings.font else None
    if font and not Fonts.can_open(font):
        faults.add(study.file.error(("font",), f"{font} is no font file.", "Give a .ttf, .otf or .ttc file."))
        font = None
    materials = Materials(settings, language, load_wording(study, language, faults), Fonts(font, language))
    if settings.imported:
        cause = "this study holds sessions that were run elsewhere."
        raise study.file.error(("imported",), cause, "Add to it with 'affectrig import'.")
    if not settings.blocks:
        faults.add(study.file.error(("blocks",), "the study has no blocks.", "Add one under 'blocks'."))
    roster_columns: dict[str, str] = {}
    with faults.catching():
        roster_columns = {name: "1" for person in study.roster.read() for name in person.columns}
    for index, block in enumerate(settings.blocks):
        if block.manifest:
            with faults.catching():
                _load_block(study, block, depth, materials, faults)
        if not block.manifest or materials.stimuli.get(block.name):
            for keys, message in _block_faults(translated_block(block, materials.wording), materials, roster_columns):
                faults.add(study.file.error(("blocks", index, *keys), message))
    _check_wording(study, materials, faults)
    return materials


def _check_wording(study: Study, materials: Materials, faults: FaultList) -> None:
    """Every string must be there in this language, and some font must have its every character."""
    wording, path = materials.wording, words_path(study, materials.language)
    for block in materials.settings.blocks:
        for scale in block.recall.dimensions if block.recall else ():
            recall_prompt(scale, wording)
        translated_block(block, wording)
    for text in wording.untranslated:
        faults.add(UserError(f"there is no translation of '{text}'.", "Add it under 'texts'.", file=path))
    for key, text in wording.words.items():
        if missing := materials.fonts.missing(text):
            own = key in study.settings.words and not wording.is_translation
            faults.add(
                study.file.error(("words", key), _no_glyphs(missing))
                if own
                else UserError(f"{key}: {_no_glyphs(missing)}", file=path)
            )


def _load_block(study: Study, block: Block, depth: Depth, materials: Materials, faults: FaultList) -> None:
    manifest = study.folder / str(block.manifest).replace("\\", "/")
    entries = read_manifest(manifest, faults)

    def examine(entry: ManifestEntry) -> tuple[Media, str] | UserError:
        try:
            if depth == "optional" and not entry.path.exists():
                return _guess_media(entry), ""
            return probe(entry.path, thorough=depth == "thorough"), sha256(entry.path)
        except (UserError, OSError) as error:
            return entry.row.error(str(error), "")

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(examine, entries))
    for entry, result in zip(entries, results, strict=True):
        if isinstance(result, UserError):
            faults.add(result)
        media, digest = (_guess_media(entry), "") if isinstance(result, UserError) else result
        stimulus = Stimulus(
            id=entry.id,
            block=block.name,
            file=relative_path(entry.path, study.folder),
            label=entry.label,
            valence=entry.valence,
            arousal=entry.arousal,
            columns=entry.columns,
            seconds=media.seconds,
            has_sound=media.has_sound,
        )
        materials.stimuli.setdefault(block.name, []).append(stimulus)
        materials.paths[stimulus.key], materials.hashes[stimulus.key] = entry.path.absolute(), digest
    for name in sorted({*TRIAL_COLUMNS, *TRIAL_DETAILS} & (entries[0].columns.keys() if entries else set())):
        faults.add(UserError(f"the results have their own column '{name}'.", "Rename yours.", file=manifest))


def _guess_media(entry: ManifestEntry) -> Media:
    if entry.path.suffix.lower() not in CLIP_SUFFIXES:
        return Media()
    return Media(entry.row.number("planned_seconds") or GUESSED_CLIP_SECONDS)


_Found = list[tuple[tuple[str | int, ...], str]]


def _block_faults(block: Block, materials: Materials, roster_columns: dict[str, str]) -> _Found:
    found: _Found = []
    stimuli = materials.stimuli.get(block.recall.of if block.recall else block.name, [])
    picture = next((stimulus for stimulus in stimuli if stimulus.seconds is None), None)
    least = shortest_possible_run([stimulus.label for stimulus in stimuli])
    if block.max_run and block.max_run < least:
        found.append((("max_run",), f"these labels allow no limit below {least}. Raise it."))
    taken = {*TRIAL_COLUMNS, *TRIAL_DETAILS, *(stimuli[0].columns if stimuli else ())}
    for index, step in enumerate(block.trial):
        if isinstance(step, StimulusStep) and not step.seconds and (picture or not block.manifest):
            what = f"the picture {picture.id}" if picture else "a block with no manifest"
            found.append((("trial", index), f"{what} has no length of its own. Give seconds, as in 'stimulus: 5'."))
        for name in [*answer_scales(step), f"{step.name}_rt"] if isinstance(step, AnswerStep) else []:
            if name in taken:
                found.append((("trial", index), f"the results already have a column '{name}'. Rename this step."))
            taken.add(name)
    return found + _text_faults(block, stimuli, materials.fonts, roster_columns)


def _text_faults(block: Block, stimuli: list[Stimulus], fonts: Fonts, roster_columns: dict[str, str]) -> _Found:
    found: _Found = []
    for stimulus in [*stimuli] if stimuli else (None,):
        values = roster_columns | trial_values(stimulus, block.name, 1, 1)
        for index, step in [(None, None), *enumerate(block.trial)]:
            keys = ("instructions",) if index is None else ("trial", index)
            try:
                shown = fill_step(step, values).model_dump() if step else [fill(block.instructions or "", values)]
            except UserError as error:
                found.append((keys, str(error)))
                continue
            for text in _texts([shown, block.recall.model_dump() if block.recall else None]):
                if missing := fonts.missing(text):
                    found.append((keys, _no_glyphs(missing)))
    return found


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in ("name", "of")]
    if isinstance(value, list | tuple):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []


def _no_glyphs(characters: str) -> str:
    return f"no font here can draw this text (lacking: {characters}). Install one, or name its file under 'font'."
