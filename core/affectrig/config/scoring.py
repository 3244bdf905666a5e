"""The `scoring` section of study.yaml. It can be changed at any time, because it affects nothing a participant sees."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from affectrig.config.base import AnyCase, Name, Settings, Text
from affectrig.config.measures import Measure, Reference
from affectrig.data.optodes import ASSUMED_SPACING_MM, USUAL_PATH_FACTOR
from affectrig.errors import suggest

Model = Literal["linear", "forest", "lstm", "svm", "lda", "qda", "knn", "mahalanobis"]
EEG_FEATURE_SETS = {
    "statistics": "Picard's six statistics",
    "wavelet": "the energy and entropy of db4 wavelet levels",
    "hoc": "higher-order crossings in the alpha and beta bands",
    "emd": "statistics of the empirical modes that stood out from noise",
    "haf": "crossings of empirical modes that were chosen in each training fold",
    "beta_alpha": "the ratio of beta to alpha power",
}
"""Each name is that of a module in the EEG `feature_sets` package. The descriptions go into the Methods text."""
FEATURE_SETS = EEG_FEATURE_SETS | {
    "glm": "each trial's fNIRS beta from a GLM with a double-gamma response",
    "whisper": "the mean output of the fourth block of Whisper's encoder (whisper-base; Radford et al., 2023)",
}
FNIRS_LAG_SECONDS = 7.0
"""The haemodynamic response is scored until this long after a stimulus ends, so it must be recorded that long."""
Channels = Annotated[tuple[Text, ...], Field(min_length=1, max_length=256)]


def _feature_set(name: str) -> str:
    if name not in FEATURE_SETS:
        raise ValueError(f"there is no set '{name}'. {suggest(name, FEATURE_SETS)}")
    return name


def _check_contrast(weights: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    if not all(any(levels.values()) for levels in weights.values()):
        raise ValueError("each factor needs a level with a weight, as in {label: {negative: 1, neutral: -1}}")
    if not any(abs(sum(levels.values())) <= 0.011 * max(map(abs, levels.values())) for levels in weights.values()):
        raise ValueError("the weights of one factor must add up to 0, as in {label: {negative: 1, neutral: -1}}")
    return {factor: _balanced(levels) for factor, levels in weights.items()}


def _balanced(levels: dict[str, float]) -> dict[str, float]:
    """Weights such as 0.33, 0.33, 0.33 and -1 would otherwise leave a part of the overall mean in the contrast."""
    positive, negative = (sum(abs(w) for w in levels.values() if sign * w > 0) for sign in (1, -1))
    if not 0 < abs(positive - negative) <= 0.011 * max(map(abs, levels.values())):
        return levels
    return {level: w * max(positive, negative) / (positive if w > 0 else negative) for level, w in levels.items()}


Contrasts = dict[str, dict[str, dict[str, float]]]
"""For each planned contrast, the weights of its factors' levels."""
_Contrast = Annotated[dict[Text, dict[Text, float]], Field(min_length=1, max_length=6), AfterValidator(_check_contrast)]


class Analysis(Settings):
    """One block and the column to predict in it. `split` divides a numeric column into two classes."""

    block: Text
    """The block."""
    target: Text
    """The rating, answer or column to predict."""
    split: float | None = None
    """The value that divides a numeric target into two classes."""


class ResponseTimeRule(Settings):
    """Which times of speeded responses are outliers."""

    shortest: Annotated[float, Field(ge=0, le=10)] = 0.15
    """In seconds."""
    longest: Annotated[float, Field(gt=0, le=60)] | None = None
    """In seconds."""
    sd: Annotated[float, Field(ge=1)] | Literal["none"] = 2.5
    """The largest distance from the mean of that session and block, in standard deviations."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.longest and self.longest <= self.shortest:
            raise ValueError("longest must be above shortest. Both are in seconds")
        return self


class Scoring(Settings):
    """What is measured and tested. It can be changed at any time. See docs/scoring.md."""

    baseline: Annotated[float, Field(gt=0, le=600)] | None = None
    """Makes the baseline this many seconds before the onset. The default is the last `baseline` screen before the
    stimulus, or 5 s in an imported study.
    """
    recipe: Annotated[Literal["default", "paper"], AnyCase] = "default"
    """`paper` runs each method as it was published. The report names the differences."""
    models: tuple[Annotated[Model, AnyCase], ...] = ()
    """The default is linear, forest and svm. Whisper's features get lda in place of svm. A list without any regression
    model (linear, forest, lstm), or without any classifier, keeps the default for those.
    `lstm` needs that extra: see docs/install.md.
    """
    analyses: Annotated[tuple[Analysis, ...], Field(max_length=200)] | None = None
    """Runs only these predictions. With `[]` none runs, and the tests and the report remain."""
    measures: Annotated[dict[Name, Measure], Field(max_length=100)] = Field(default_factory=dict)
    """The named measures."""
    contrasts: Annotated[dict[Name, _Contrast], Field(max_length=50)] = Field(default_factory=dict)
    """The planned contrasts, each with the weights of its factors' levels. See docs/statistics.md."""
    factors: Annotated[tuple[Text, ...], Field(max_length=6)] = ()
    """Further columns that are tested as factors."""
    answers: Annotated[tuple[Text, ...], Field(max_length=100)] = ()
    """Columns of an imported events table that hold the participant's ratings or response times."""
    response_times: ResponseTimeRule = ResponseTimeRule()
    """The rule for outliers."""
    muscles: Annotated[tuple[Text, ...], Field(min_length=1, max_length=16)] | None = None
    """The channels that predict a continuous rating. The default is corrugator and zygomaticus."""
    features: tuple[Annotated[str, AnyCase, AfterValidator(_feature_set)], ...] = ()
    """Further sets of features: those in docs/eeg.md, `glm` for fNIRS, and `whisper` for the voice."""
    channel_sets: Annotated[tuple[Channels | Text, ...], Field(max_length=64)] = ()
    """Also classifies from these electrodes alone, as in `[Fp1, [F3, F4]]`. `each` takes every single one."""
    permutations: Annotated[int, Field(ge=0, le=9999)] = 199
    """The number of permutations for a classifier's p-value."""
    spacing_mm: Annotated[float, Field(ge=5, le=80)] = ASSUMED_SPACING_MM
    """The distance between fNIRS optodes, where the recording has none."""
    path_factor: Annotated[float, Field(ge=1, le=12)] = USUAL_PATH_FACTOR
    """The differential pathlength factor of fNIRS."""
    motion_correction: bool | None = None
    """Whether fNIRS motion artifacts are corrected by temporal derivative distribution repair. They are by default, but
    not in the paper's recipe.
    """
    emg_artifacts: Annotated[Literal["reject", "keep"], AnyCase] | None = None
    """Whether movement and outlying baselines are rejected. They are by default, but not in the paper's recipe."""
    reference: Reference = ()
    """The EEG's reference: electrodes, `average` or `recorded`. The default is the amplifier's, and for BioSemi the
    average. See docs/eeg.md.
    """
    face_model: Text | None = None
    """Your own ONNX model of the face, relative to the study. See docs/face.md."""
    face_trained: Annotated[tuple[Text, ...], Field(max_length=4)] = ()
    """Models that `affectrig face-train` wrote, relative to the study."""

    @field_validator("measures")
    @classmethod
    def _check_column_names(cls, measures: dict[str, Measure]) -> dict[str, Measure]:
        for name, measure in measures.items():
            for column in {f"{name}_{suffix}" for suffix in measure.suffixes()} & measures.keys():
                raise ValueError(f"the measure {name} has a column {column} of its own. Rename the measure {column}")
        return measures

    @field_validator("answers")
    @classmethod
    def _check_roles(cls, answers: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        for name in set(map(str.casefold, answers)) & set(map(str.casefold, info.data.get("factors", ()))):
            raise ValueError(f"{name} is also under factors. Remove one of the two")
        return answers

    @property
    def corrects_motion(self) -> bool:
        """Whether fNIRS motion artifacts are corrected. The recipe decides unless `motion_correction` is set."""
        return self.recipe != "paper" if self.motion_correction is None else self.motion_correction

    @property
    def rejects_emg_artifacts(self) -> bool:
        """Whether EMG artifacts are rejected. The recipe decides unless `emg_artifacts` is set."""
        return self.recipe != "paper" if self.emg_artifacts is None else self.emg_artifacts == "reject"

    @property
    def electrodes(self) -> set[str]:
        """The channels that the measures and the reference name, in lower case."""
        named = (
            name
            for m in self.measures.values()
            for name in (*m.channels, *m.minus, *m.reference, *m.for_rejection.channels)
        )
        return {name.lower() for name in (*named, *self.reference)}

    def for_sessions(self) -> "Scoring":
        """Reset the settings that only the analyses use, so that changing one does not score the sessions again."""
        return self.model_copy(
            update={
                "models": (),
                "analyses": None,
                "muscles": None,
                "channel_sets": (),
                "permutations": 0,
                "contrasts": {},
                "factors": (),
                "answers": (),
                "response_times": ResponseTimeRule(),
            }
        )

    def models_among(self, family: tuple[str, ...], defaults: tuple[str, ...]) -> tuple[str, ...]:
        """Return the chosen models of one family, or its defaults if none of them was chosen."""
        return tuple(name for name in family if name in self.models) or defaults

    def split_of(self, block: str, target: str) -> float | None:
        wanted = (block.casefold(), target.casefold())
        return next((a.split for a in self.analyses or () if (a.block.casefold(), a.target.casefold()) == wanted), None)

    def asks_for(self, block: str, target: str) -> bool:
        """Whether this analysis is to run. All do unless `analyses` is set."""
        wanted = {(analysis.block.casefold(), analysis.target.casefold()) for analysis in self.analyses or ()}
        return self.analyses is None or (block.casefold(), target.casefold()) in wanted
