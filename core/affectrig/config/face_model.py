"""The YAML file that describes a lab's own ONNX model of facial expression."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from affectrig.config.base import AnyCase, Name, Settings, as_list
from affectrig.data.face_points import EMOTIONS

_PerColour = Annotated[tuple[float, ...], BeforeValidator(as_list)]


class FaceModel(Settings):
    """How a face is prepared for the model, and what its outputs mean. docs/face.md describes each key."""

    file: str
    size: Annotated[int, Field(ge=16, le=1024)]
    colour: Annotated[Literal["rgb", "bgr", "grey"], AnyCase] = "rgb"
    mean: _PerColour = (0,)
    std: _PerColour = (255,)
    scale: Annotated[float, Field(ge=0.5, le=3)] = 1
    outputs: Annotated[tuple[Annotated[Name, AnyCase], ...], Field(min_length=1, max_length=1000)]
    softmax: bool = True

    @model_validator(mode="after")
    def _check_inputs_and_outputs(self) -> Self:
        if not {len(self.mean), len(self.std)} <= {1, 1 if self.colour == "grey" else 3} or min(self.std) <= 0:
            raise ValueError("mean and std take one number, or one for each colour, and std must be above 0")
        if len(set(self.outputs)) < len(self.outputs):
            raise ValueError("an output is named twice. Rename one")
        emotions = set(EMOTIONS) & set(self.outputs)
        if not ("happiness" in emotions and len(emotions) > 1) and (emotions or "valence" not in self.outputs):
            raise ValueError(f"the outputs need valence, or happiness and others of: {', '.join(EMOTIONS)}")
        return self
