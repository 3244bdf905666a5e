"""Loads a study's stimuli, questionnaires, texts and code, and reports their faults before a session starts."""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from affectrig.config.conditions import holds
from affectrig.config.manifest import ManifestEntry, read_manifest
from affectrig.config.questionnaire import Item, read_items
from affectrig.config.rig_file import Rig
from affectrig.config.steps import AnyStep, LikertStep, QuestionnaireStep, StimulusStep
from affectrig.config.study_file import Block, StudySettings
from affectrig.errors import FaultList, UserError
from affectrig.io.files import relative_path, sha256, typed_path
from affectrig.io.media.loudness import Loudness, measure_loudness
from affectrig.io.media.probing import Media, probe
from affectrig.io.suffixes import CLIP_SUFFIXES, SOUND_SUFFIXES
from affectrig.own_code import Sources, hashes_of, read_sources
from affectrig.people.roster import Participant
from affectrig.store.attempts import TRIAL_COLUMNS, TRIAL_DETAILS
from affectrig.store.plan import Plan, Stimulus
from affectrig.study import Study
from affectrig_experiment.design.block_faults import BlockFaults, design_faults, step_faults, text_faults
from affectrig_experiment.design.counterbalancing import cells_of, group_of
from affectrig_experiment.design.loudness import clipping_fault, matching_gain
from affectrig_experiment.design.placeholders import TEXT_KEYS, fill, names_in
from affectrig_experiment.design.planner import make_plan, recall_prompt, shown_steps, translated_block
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import Wording, load_wording, words_path

CheckDepth = Literal["thorough", "quick", "optional"]
"""How stimuli are checked: decoded in full (thorough), in part (quick), or in part and only if present (optional)."""
GUESSED_CLIP_SECONDS = 15.0
GUESSED_PROBE_SECONDS = 0.05


@dataclass
class Listing:
    """The stimuli of a manifest, with the path and the hash of each file by its stimulus's key."""

    stimuli: list[Stimulus] = field(default_factory=list)
    paths: dict[str, Path] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    loudness: dict[str, Loudness] = field(default_factory=dict)
    """The loudness of each file with sound, before any matching. Only `check` and matching need it measured."""


@dataclass(frozen=True)
class Visit:
    """The plan of one session of one participant, and the stimuli of the manifests that it uses."""

    plan: Plan
    listed: Listing


@dataclass
class Materials:
    """Everything that a study shows, in one language."""

    settings: StudySettings
    language: str
    wording: Wording
    fonts: Fonts
    listings: dict[tuple[str, str], Listing] = field(default_factory=dict)
    """The stimuli by block and manifest path. That path can depend on the session or the participant."""
    items: dict[str, list[Item]] = field(default_factory=dict)
    scale_pictures: dict[str, Path] = field(default_factory=dict)
    sound_paths: dict[str, Path] = field(default_factory=dict)
    sound_seconds: dict[str, float] = field(default_factory=dict)
    """These two hold the sounds of timed events, by the names that study.yaml gives them."""
    code: Sources = field(default_factory=dict)
    file_hashes: dict[str, str] = field(default_factory=dict)

    @property
    def step_code(self) -> Sources:
        """The lab's Python files if any step calls one. All are included, because they are trusted together."""
        return self.code if self.settings.step_calls else {}

    def event_seconds(self, rig: Rig) -> dict[str, float]:
        """Return the length of each timed event's sound, and of each stimulator's pulse, by its name."""
        pulses = {event.pulse: 0.0 for block in self.settings.blocks for event in block.events if event.pulse}
        return self.sound_seconds | pulses | {name: each.pulse_seconds for name, each in rig.stimulators.items()}

    def listings_of(self, block: Block) -> list[Listing]:
        return [listing for (name, _), listing in self.listings.items() if name == block.name]

    def listing(self, block: Block, values: Mapping[str, str]) -> Listing:
        """Return a block's stimuli, with `values` filling the placeholders in its manifest's path."""
        path = fill(str(block.manifest), values)
        if (block.name, path) not in self.listings:
            remedy = "Set 'visits' in study.yaml, or fill in this person's row of participants.csv."
            raise UserError(f"{block.manifest} would be {path}, which no visit or group of the study uses.", remedy)
        return self.listings[block.name, path]

    def visit(self, person: Participant, session: int) -> Visit:
        """Plan one session of a participant who has a slot."""
        assert person.slot
        columns = person.columns | {"language": self.language}
        values = columns | group_of(self.settings, person.slot, columns) | {"session": str(session)}
        due = [block for block in self.settings.blocks if block.manifest and holds(block.when, values)]
        listings = {block.name: self.listing(block, values) for block in due}
        stimuli = {name: listing.stimuli for name, listing in listings.items()}
        listed = Listing(
            [stimulus for block_stimuli in stimuli.values() for stimulus in block_stimuli],
            {key: path for listing in listings.values() for key, path in listing.paths.items()},
            {key: digest for listing in listings.values() for key, digest in listing.hashes.items()},
        )
        plan = make_plan(self.settings, stimuli, self.wording, person.slot, session, columns, self.items)
        return Visit(plan, listed)


def load_materials(study: Study, depth: CheckDepth, faults: FaultList, language: str = "") -> Materials:
    """Load the materials in a language (by default the study's), and add every fault that is found to `faults`."""
    settings, language = study.settings, language or study.settings.language
    font = typed_path(study.folder, settings.font) if settings.font else None
    if font and not Fonts.can_open(font):
        faults.add(study.file.error(("font",), f"{font} is not a font file.", "Give a .ttf, .otf or .ttc file."))
        font = None
    materials = Materials(settings, language, load_wording(study, language, faults), Fonts(font, language))
    if settings.imported:
        cause = "this study holds sessions that were run elsewhere."
        raise study.file.error(("imported",), cause, "Add to it with 'affectrig import'.")
    if not settings.blocks:
        faults.add(study.file.error(("blocks",), "the study has no blocks.", "Add one under 'blocks'."))
    people: list[Participant] = []
    with faults.catching():
        people = study.roster.read()
        for person in people:
            group_of(settings, 1, person.columns)
    with faults.catching():
        materials.code = read_sources(study)
        materials.file_hashes |= hashes_of(materials.code)
    roster_columns = {name: "1" for person in people for name in person.columns} | {"language": language}
    for index, block in enumerate(settings.blocks):
        try:
            manifests = _manifests(materials, block, people)
        except UserError as error:
            faults.add(study.file.error(("blocks", index, "manifest"), str(error)))
            continue
        for manifest in manifests:
            with faults.catching():
                materials.listings[block.name, manifest] = _load_listing(study, block, manifest, depth, faults)
        for step in block.trial:
            with faults.catching():
                _load_step_files(study, step, materials, depth)
        for keys, message in _block_faults(block, materials, roster_columns):
            faults.add(study.file.error(("blocks", index, *keys), message))
    _check_wording(study, materials, faults)
    return materials


def _manifests(materials: Materials, block: Block, people: list[Participant]) -> list[str]:
    """List every path that the placeholders in a block's manifest can give, over all participants and sessions."""
    if not block.manifest:
        return []
    possible = {name: tuple({p.columns[name] for p in people} - {""}) for p in people[:1] for name in p.columns}
    sessions = tuple(map(str, materials.settings.sessions))
    possible |= materials.settings.between | {"session": sessions, "language": (materials.language,)}
    fill(block.manifest, dict.fromkeys(possible, ""))
    cells = cells_of({name: possible[name] for name in names_in(block.manifest)})
    due = (cell for cell in cells if holds({k: v for k, v in block.when.items() if k in cell}, cell))
    return sorted({fill(block.manifest, cell) for cell in due})


def _load_step_files(study: Study, step: AnyStep, materials: Materials, depth: CheckDepth) -> None:
    """Add a step's questionnaire items, scale pictures and sounds to `materials`."""

    def path_of(name: str) -> Path:
        return typed_path(study.folder, name)

    for name in (event.sound for event in step.during if event.sound and event.sound not in materials.sound_paths):
        if path_of(name).suffix.lower() not in SOUND_SUFFIXES:
            raise UserError(
                "this is not a sound file.", f"Use one of: {' '.join(sorted(SOUND_SUFFIXES))}.", file=path_of(name)
            )
        materials.sound_paths[name], materials.sound_seconds[name] = path_of(name).absolute(), GUESSED_PROBE_SECONDS
        if depth != "optional" or path_of(name).exists():
            materials.sound_seconds[name] = probe(path_of(name)).seconds or 0
            materials.file_hashes[name] = sha256(path_of(name))
    if isinstance(step, QuestionnaireStep):
        materials.items[step.items] = read_items(path_of(step.items), study.settings.language)
        materials.file_hashes[step.items] = sha256(path_of(step.items))
    for name in step.pictures if isinstance(step, LikertStep | QuestionnaireStep) and not step.drawings else ():
        media = probe(path_of(name), thorough=True)
        if media.is_animation:
            cause = "a point of a scale shows a still picture, and this one is animated."
            raise UserError(cause, "Save one of its frames as a PNG.", file=path_of(name))
        if media.seconds:
            raise UserError("a point of a scale shows a picture, and this is a clip.", file=path_of(name))
        materials.scale_pictures[name], materials.file_hashes[name] = path_of(name).absolute(), sha256(path_of(name))


def _block_faults(written: Block, materials: Materials, roster_columns: dict[str, str]) -> BlockFaults:
    settings, wording = materials.settings, materials.wording
    block = translated_block(written, wording)
    steps, factors = shown_steps(block, materials.items, wording), settings.between | block.factors
    texts = [block.instructions or "", *(getattr(shown.step, key, "") or "" for shown in steps for key in TEXT_KEYS)]
    used = {name for text in texts for name in names_in(text)}
    variants = [
        roster_columns | {name: wording.translated(level) if name in used else level for name, level in cell.items()}
        for cell in cells_of(factors)
    ]
    source = settings.block(block.recall.of) if block.recall else block
    stimulus_lists = [listing.stimuli for listing in materials.listings_of(source) if listing.stimuli]
    for stimuli in stimulus_lists if source.manifest else [[]]:
        yield from design_faults(settings, block, steps, stimuli, roster_columns)
        yield from step_faults(settings, block, steps, stimuli)
        yield from text_faults(block, steps, stimuli, materials.fonts, variants)


def _check_wording(study: Study, materials: Materials, faults: FaultList) -> None:
    """Check that every text exists in this language, and that the available fonts can draw it."""
    wording, path = materials.wording, words_path(study, materials.language)
    for block in materials.settings.blocks:
        if block.recall:
            for scale in block.recall.dimensions:
                recall_prompt(scale, block.recall.by, wording)
    for text in wording.untranslated:
        faults.add(UserError(f"there is no translation of '{text}'.", "Add it under 'texts'.", file=path))
    for key, text in wording.words.items():
        if fault := materials.fonts.fault(text):
            if key in study.settings.words and not wording.is_translation:
                faults.add(study.file.error(("words", key), fault))
            else:
                faults.add(UserError(f"{key}: {fault}", file=path))


def _load_listing(study: Study, block: Block, path: str, depth: CheckDepth, faults: FaultList) -> Listing:
    """Read a manifest, and open and hash its files in parallel."""
    manifest, listing = typed_path(study.folder, path), Listing()
    entries = read_manifest(manifest, faults, study.settings.language)

    step = next(step for step in block.trial if isinstance(step, StimulusStep))
    longest = step.seconds[1] if isinstance(step.seconds, tuple) else step.duration

    def examine(entry: ManifestEntry) -> tuple[Media, str] | UserError:
        try:
            if not entry.path:
                return Media(), hashlib.sha256(entry.row["text"].encode()).hexdigest()
            if depth == "optional" and not entry.path.exists():
                return _guess_media(entry), ""
            media = probe(entry.path, thorough=depth == "thorough")
            if media.has_sound and (block.loudness or depth == "thorough"):
                listing.loudness[entry.id] = measure_loudness(entry.path, longest)
            return media, sha256(entry.path)
        except (UserError, OSError) as error:
            return entry.row.error(str(error), "")

    with ThreadPoolExecutor() as pool:
        results = list(pool.map(examine, entries))
    if all_absent := depth != "optional" and len(entries) > 1 and all(e.path and not e.path.exists() for e in entries):
        cause = f"none of its {len(entries)} stimuli exists, such as {entries[0].row['file']}."
        remedy = f"List your own with 'affectrig stimuli … -o {manifest}', or take '{block.name}' out of study.yaml."
        faults.add(UserError(cause, remedy, file=manifest))
    for entry, result in zip(entries, results, strict=True):
        if isinstance(result, UserError) and not all_absent:
            faults.add(result)
        media, digest = (_guess_media(entry), "") if isinstance(result, UserError) else result
        stimulus = Stimulus(
            id=entry.id,
            block=block.name,
            manifest=path if path != block.manifest else "",
            file=relative_path(entry.path, study.folder) if entry.path else "",
            text="" if entry.path else entry.row["text"],
            label=entry.label,
            valence=entry.valence,
            arousal=entry.arousal,
            columns=entry.columns,
            seconds=media.seconds,
            has_sound=media.has_sound,
            gain_db=matching_gain(listing.loudness.get(entry.id), block.loudness),
        )
        listing.stimuli.append(stimulus)
        listing.hashes[stimulus.key] = digest
        if entry.path:
            listing.paths[stimulus.key] = entry.path.absolute()
    if clipping := clipping_fault(listing.loudness, block.loudness):
        faults.add(study.file.error(("blocks", study.settings.blocks.index(block), "loudness"), clipping))
    for name in sorted({*TRIAL_COLUMNS, *TRIAL_DETAILS} & (entries[0].columns.keys() if entries else set())):
        faults.add(UserError(f"the results have their own column '{name}'.", "Rename yours.", file=manifest))
    return listing


def _guess_media(entry: ManifestEntry) -> Media:
    """Stand in for a file that is missing or unreadable, so that planning and the other checks can go on."""
    if not entry.path or entry.path.suffix.lower() not in CLIP_SUFFIXES | SOUND_SUFFIXES:
        return Media()
    return Media(entry.row.number("planned_seconds") or GUESSED_CLIP_SECONDS)
