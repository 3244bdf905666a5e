"""A lab's own scikit-learn estimators."""

from typing import Any, Literal, get_args

from affectrig.config.scoring import Model
from affectrig.errors import UserError

_TAKEN = {*get_args(Model), "mean_trace", "rated", "time", "held_out", "participant", "session", "block", "trial"}
_TAKEN |= {"attempt", "stimulus", "label"}


def of_kind(estimators: dict[str, Any], kind: Literal["regressor", "classifier"]) -> dict[str, Any]:
    """Regressors go into the analyses of traces, and classifiers into those of classes."""
    if not estimators:
        return {}
    from sklearn.utils import get_tags

    kinds = {}
    for name, estimator in estimators.items():
        if name in _TAKEN:
            raise UserError(f"the results already use the name '{name}'.", "Give your estimator another.")
        is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        kinds[name] = get_tags(estimator).estimator_type if is_estimator else None
        if kinds[name] not in ("regressor", "classifier"):
            raise UserError(f"'{name}' is no scikit-learn regressor or classifier.", "Give one such as Ridge().")
    return {name: estimator for name, estimator in estimators.items() if kinds[name] == kind}
