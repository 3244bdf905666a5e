"""The digests of all that a study's results depend on, apart from the software."""

from affectrig.session import Session
from affectrig.settings.face_model import FaceModel
from affectrig.settings.yaml_file import YamlFile
from affectrig.study import Study
from affectrig_analysis.face.weights import weights_fault
from affectrig_analysis.work.fingerprints import FileDigests, digest


class Inventory:
    def __init__(self, study: Study, files: FileDigests):
        scoring, self.files = study.settings.scoring, files
        self._sessions = {str(session): files.of_folder(session.folder) for session in study.sessions()}
        self.weights_fault = weights_fault()
        self.face_model = []
        if scoring.face_model:
            description = study.folder / scoring.face_model
            network = description.parent / YamlFile(description).load(FaceModel).file
            self.face_model = [files.of_file(description), files.of_file(network)]
        self._face = (
            self.weights_fault,
            self.face_model,
            [files.of_file(study.folder / n) for n in scoring.face_trained],
        )
        self.key = digest(
            self._sessions,
            self._face,
            files.of_file(study.roster.path),
            study.settings.model_dump_json(include={"name", "seed", "scoring"}),
        )

    def session_key(self, session: Session) -> object:
        return str(session), self._sessions.get(str(session)), self._face
