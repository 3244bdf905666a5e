"""Loads the face's networks: MediaPipe's landmarker, face-api.js's expression network, and a lab's model."""

import json
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from scipy.special import softmax

from affectrig.config.face_model import FaceModel
from affectrig.config.yaml_file import YamlFile
from affectrig.data.face_points import EMOTIONS
from affectrig.data.recording import Samples
from affectrig.errors import UserError
from affectrig.io.files import typed_path
from affectrig_signals.vision.runtime import Network, onnx_network, tflite_network
from affectrig_signals.weights import EXPRESSION_INDEX_FILE, EXPRESSION_WEIGHTS_FILE, LANDMARKER_FILE

DIMENSIONS: tuple[str, ...] = ("valence", "arousal")
_BUILT_IN = FaceModel(file="", size=112, mean=(122.782, 117.001, 104.298), std=(255, 255, 255), outputs=EMOTIONS)


@cache
def landmarker_network(weights: Path, name: str) -> Network:
    """Loads one of the networks in MediaPipe's face landmarker, which is a zip archive in the folder `weights`."""
    with zipfile.ZipFile(weights / LANDMARKER_FILE) as archive:
        return tflite_network(archive.read(f"{name}.tflite"))


@dataclass(frozen=True)
class ExpressionNetwork:
    """A network that classifies facial expression, with the description of its input and outputs."""

    network: Network
    model: FaceModel

    def predict(self, face: Samples) -> dict[str, float]:
        """Returns the emotions' probabilities, valence and arousal, as far as the model gives them.

        `face` is an RGB crop of the size that the model takes.
        """
        model = self.model
        if model.colour == "grey":
            face = cv2.cvtColor(face, cv2.COLOR_RGB2GRAY)[..., None]
        elif model.colour == "bgr":
            face = face[..., ::-1]
        normalized = ((face - np.array(model.mean, "f4")) / np.array(model.std, "f4")).astype(np.float32)
        outputs = dict(zip(model.outputs, np.concatenate(self.network(normalized)).tolist(), strict=True))
        dimensions = {name: float(np.clip(outputs[name], -1, 1)) for name in DIMENSIONS if name in outputs}
        if not (emotions := [name for name in EMOTIONS if name in outputs]):
            return dimensions
        values = np.array([outputs[name] for name in emotions])
        probabilities = softmax(values) if model.softmax else values / max(values.sum(), 1e-9)
        return dict.fromkeys(EMOTIONS, 0.0) | dict(zip(emotions, probabilities.tolist(), strict=True)) | dimensions


@cache
def built_in_expression_network(weights: Path) -> ExpressionNetwork:
    """Loads face-api.js's expression network from the folder `weights`."""
    return ExpressionNetwork(onnx_network(_face_api_graph(_face_api_tensors(weights))), _BUILT_IN)


def custom_expression_network(description: Path) -> ExpressionNetwork:
    """Loads a lab's ONNX model from its YAML description, and runs it once to check that the two agree."""
    model = YamlFile(description).load(FaceModel)
    try:
        network = onnx_network(typed_path(description.parent, model.file).read_bytes())
        colours = 1 if model.colour == "grey" else 3
        count = sum(map(len, network(np.zeros((model.size, model.size, colours), np.float32))))
    except (OSError, cv2.error):
        cause = f"{model.file} cannot be run on a {model.colour} picture of {model.size} pixels."
        remedy = "Check the path, the size and the colour. The layout must be NCHW."
        raise UserError(cause, remedy, file=description) from None
    if count != len(model.outputs):
        cause = f"it names {len(model.outputs)} outputs, and the model has {count}."
        raise UserError(cause, "List each of the model's outputs under 'outputs', in order.", file=description)
    return ExpressionNetwork(network, model)


def _face_api_tensors(weights: Path) -> dict[str, Samples]:
    """Reads TensorFlow.js weights. They are stored one after another, and most are quantized to bytes."""
    data, start, tensors = (weights / EXPRESSION_WEIGHTS_FILE).read_bytes(), 0, {}
    for entry in json.loads((weights / EXPRESSION_INDEX_FILE).read_bytes())[0]["weights"]:
        scaling = entry.get("quantization", {"dtype": "float32", "scale": 1, "min": 0})
        stored = np.frombuffer(data, scaling["dtype"], int(np.prod(entry["shape"])), start)
        tensors[entry["name"]] = (stored * scaling["scale"] + scaling["min"]).astype(np.float32).reshape(entry["shape"])
        start += stored.nbytes
    return tensors


def _face_api_graph(tensors: dict[str, Samples]) -> bytes:
    """Builds face-api.js's architecture of four dense blocks and a linear layer as an ONNX model."""
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def node(operator: str, *inputs: str | Samples, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else f"w{len(nodes)}_{index}" for index, value in enumerate(inputs)]
        for value, name in zip(inputs, names, strict=True):
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(value, name))
        nodes.append(helper.make_node(operator, names, [f"n{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def convolve(source: str, name: str, stride: int) -> str:
        # With a stride of 2, TensorFlow pads only the right and bottom edges.
        shape = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [2 - stride, 2 - stride, 1, 1]}
        bias = tensors[f"{name}/bias"]
        if f"{name}/filters" in tensors:
            return node("Conv", source, tensors[f"{name}/filters"].transpose(3, 2, 0, 1), bias, **shape)
        depthwise = tensors[f"{name}/depthwise_filter"].transpose(2, 3, 0, 1)
        by_channel = node("Conv", source, depthwise, group=len(depthwise), **shape)
        pointwise = tensors[f"{name}/pointwise_filter"].transpose(3, 2, 0, 1)
        return node("Conv", by_channel, pointwise, bias, kernel_shape=[1, 1])

    last = "picture"
    for block in range(4):
        last = total = node("Relu", convolve(last, f"dense{block}/conv0", 2))
        for layer in (1, 2, 3):
            total = node("Add", total, convolve(last, f"dense{block}/conv{layer}", 1))
            last = node("Relu", total)
    last = node("Gemm", node("Flatten", node("GlobalAveragePool", last)), tensors["fc/weights"], tensors["fc/bias"])
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 3, 112, 112])
    logits = helper.make_tensor_value_info(last, TensorProto.FLOAT, [1, 7])
    graph = helper.make_graph(nodes, "expression", [picture], [logits], constants)
    return bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString())
