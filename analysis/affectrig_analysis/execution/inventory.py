"""Hashes the sessions, settings and other files that a study's results depend on."""

from affectrig.checks.folder_problems import folder_problems
from affectrig.config.face_model import FaceModel
from affectrig.config.yaml_file import YamlFile
from affectrig.io.files import typed_path
from affectrig.own_code import read_sources, require_trust
from affectrig.people import exclusions
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.fingerprints import FileDigests, digest, software_digest
from affectrig_signals.weights import require_weights, weights_fault


class Inventory:
    """A study's inputs to scoring. `key` changes whenever the results could change."""

    def __init__(self, study: Study, files: FileDigests):
        scoring, self.files = study.settings.scoring, files
        self._sessions = {str(session): files.of_folder(session.folder) for session in study.sessions()}
        self.problems = folder_problems(study, files.of_file)
        if "whisper" in scoring.features:
            require_weights("voice")
        self.face_model = []
        if scoring.face_model:
            description = typed_path(study.folder, scoring.face_model)
            network = typed_path(description.parent, YamlFile(description).load(FaceModel).file)
            self.face_model = [files.of_file(description), files.of_file(network)]
        self._face = (
            weights_fault("face"),
            weights_fault("pose"),
            self.face_model,
            [files.of_file(typed_path(study.folder, n)) for n in scoring.face_trained],
        )
        self.code = read_sources(study) if any(measure.python for measure in scoring.measures.values()) else {}
        require_trust(study, self.code)
        self.key = digest(
            software_digest(),
            self.code,
            files.of_file(study.folder / exclusions.NAME),
            self._sessions,
            list(map(repr, self.problems)),
            self._face,
            files.of_file(study.roster.path),
            study.settings.model_dump_json(include={"name", "seed", "between", "scoring"}),
        )

    def session_key(self, session: Session) -> object:
        """Return what the scores of one session depend on, apart from the settings."""
        return str(session), self._sessions.get(str(session)), self._face
