"""The parameters that `scoring.recipe` selects for the models, the statistics and the report.

The preset `paper` follows Kawamura et al. (2024) for continuous ratings, and Sun et al. (2020) for classes. The
Methods text is written from these parameters.
"""

from dataclasses import dataclass
from typing import Literal

HeldOut = Literal["participant", "stimulus", "both", "paper"]
"""The cross-validation schemes. `paper` is the leave-one-stimulus-out split of Sun et al. (2020)."""


@dataclass(frozen=True)
class AnalysisRecipe:
    """One preset of parameters. The defaults are those of the preset `default`."""

    name: str = "default"
    is_published: bool = False
    """Whether the report calls this the published analysis, or lists how it differs from that."""

    regression_schemes: tuple[HeldOut, ...] = ("participant", "stimulus", "both")
    scale_signals: bool = True
    """Divide each physiological signal by its SD in that session before predicting ratings from it."""
    forest_library: Literal["LightGBM", "scikit-learn"] = "LightGBM"
    explain_best_fold: bool = False
    """Take all SHAP values from the fold with the lowest error, instead of each from the fold that tested it."""
    lstm_folds: int | None = 5
    """The number of groups in which participants are held out from the LSTM. None is as for the other models."""
    lstm_validates_on_test: bool = False
    """Keep the epoch that is best on the test data, instead of stopping early on some training participants."""
    compare_fisher_z: bool = True
    """Compare models by Fisher's z of their correlations, instead of by r itself."""
    test_r_against_zero: bool = False
    assume_sphericity: bool = False

    balance_classes: bool = True
    """Give each class the same weight in training, instead of each trial."""
    drop_ambiguous_stimuli: bool = False
    """Do not classify the stimuli on which the participants' facial expressions disagree."""
    correlate_within_participants: bool = True
    """Correlate band power with the classes within participants, instead of over the pooled trials."""
    face_comparison_scheme: HeldOut = "both"
    """The scheme whose EEG and fNIRS predictions are compared with the face, where that scheme is possible."""
    asymmetry_label: str = "log alpha, right − left,\nchange from baseline"


RECIPES = {
    "default": AnalysisRecipe(),
    "paper": AnalysisRecipe(
        name="paper",
        is_published=True,
        regression_schemes=("participant",),
        scale_signals=False,
        forest_library="scikit-learn",
        explain_best_fold=True,
        lstm_folds=None,
        lstm_validates_on_test=True,
        compare_fisher_z=False,
        test_r_against_zero=True,
        assume_sphericity=True,
        balance_classes=False,
        drop_ambiguous_stimuli=True,
        correlate_within_participants=False,
        face_comparison_scheme="paper",
        asymmetry_label="log alpha, right − left",
    ),
}
