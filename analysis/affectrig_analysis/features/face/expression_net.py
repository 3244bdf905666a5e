"""Emotions from a face's picture: by face-api.js's expression net, or by the lab's own ONNX model."""

import json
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
from affectrig_analysis.features.face.cuts import Cut
from affectrig_analysis.features.face.networks import Network, opencv_network
from affectrig_analysis.features.face.weights import EXPRESSION, EXPRESSION_INDEX

DIMENSIONS = ("valence", "arousal")
_BUILT_IN = FaceModel(file="", size=112, mean=(122.782, 117.001, 104.298), std=(255, 255, 255), outputs=EMOTIONS)


@dataclass(frozen=True)
class ExpressionNet:
    network: Network
    model: FaceModel

    def read(self, picture: Samples, face: Cut) -> dict[str, float]:
        """The emotions that it knows, and any valence and arousal."""
        model = self.model
        cut = Cut(face.centre, face.side * model.scale, face.angle).of(picture, model.size)
        if model.colour == "grey":
            cut = cv2.cvtColor(cut, cv2.COLOR_RGB2GRAY)[..., None]
        cut = cut[..., ::-1] if model.colour == "bgr" else cut
        outputs = np.concatenate(
            self.network(((cut - np.array(model.mean, "f4")) / np.array(model.std, "f4")).astype(np.float32))
        )
        found = dict(zip(model.outputs, outputs.tolist(), strict=True))
        dimensions = {name: float(np.clip(found.pop(name), -1, 1)) for name in DIMENSIONS if name in found}
        if not (known := [name for name in EMOTIONS if name in found]):
            return dimensions
        values = np.array([found[name] for name in known])
        shares = softmax(values) if model.softmax else values / max(values.sum(), 1e-9)
        return dict.fromkeys(EMOTIONS, 0.0) | dict(zip(known, shares.tolist(), strict=True)) | dimensions


@cache
def built_in_net(weights: Path) -> ExpressionNet:
    return ExpressionNet(
        opencv_network(cv2.dnn.readNetFromONNX(np.frombuffer(_graph(_tensors(weights)), np.uint8))), _BUILT_IN
    )


def own_net(description: Path) -> ExpressionNet:
    model = YamlFile(description).load(FaceModel)
    path = description.parent / model.file
    try:
        net = ExpressionNet(opencv_network(cv2.dnn.readNetFromONNX(np.frombuffer(path.read_bytes(), np.uint8))), model)
        colours = 1 if model.colour == "grey" else 3
        count = sum(map(len, net.network(np.zeros((model.size, model.size, colours), np.float32))))
    except (OSError, cv2.error):
        cause = f"{model.file} cannot be run on a {model.colour} picture of {model.size} pixels."
        raise UserError(
            cause, "Check the path, the size and the colour. The layout must be NCHW.", file=description
        ) from None
    if count != len(model.outputs):
        raise UserError(
            f"it names {len(model.outputs)} outputs, and the model has {count}.", "Name each.", file=description
        )
    return net


def _tensors(weights: Path) -> dict[str, Samples]:
    """TensorFlow.js keeps them one after another, most as bytes with a scale."""
    data, start, tensors = (weights / EXPRESSION).read_bytes(), 0, {}
    for entry in json.loads((weights / EXPRESSION_INDEX).read_bytes())[0]["weights"]:
        scaling = entry.get("quantization", {"dtype": "float32", "scale": 1, "min": 0})
        stored = np.frombuffer(data, scaling["dtype"], int(np.prod(entry["shape"])), start)
        tensors[entry["name"]] = (stored * scaling["scale"] + scaling["min"]).astype(np.float32).reshape(entry["shape"])
        start += stored.nbytes
    return tensors


def _graph(tensors: dict[str, Samples]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def node(kind: str, *inputs: str | Samples, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else f"w{len(nodes)}_{place}" for place, value in enumerate(inputs)]
        constants.extend(
            numpy_helper.from_array(v, n) for v, n in zip(inputs, names, strict=True) if not isinstance(v, str)
        )
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return str(nodes[-1].output[0])

    def convolve(source: str, name: str, stride: int) -> str:
        # TensorFlow pads a halving convolution on the far sides only.
        shape = {"kernel_shape": [3, 3], "strides": [stride] * 2, "pads": [2 - stride, 2 - stride, 1, 1]}
        if f"{name}/filters" in tensors:
            return node(
                "Conv", source, tensors[f"{name}/filters"].transpose(3, 2, 0, 1), tensors[f"{name}/bias"], **shape
            )
        depthwise = tensors[f"{name}/depthwise_filter"].transpose(2, 3, 0, 1)
        each = node("Conv", source, depthwise, group=len(depthwise), **shape)
        pointwise = tensors[f"{name}/pointwise_filter"].transpose(3, 2, 0, 1)
        return node("Conv", each, pointwise, tensors[f"{name}/bias"], kernel_shape=[1, 1])

    last = "picture"
    for block in range(4):
        last = total = node("Relu", convolve(last, f"dense{block}/conv0", 2))
        for layer in (1, 2, 3):
            total = node("Add", total, convolve(last, f"dense{block}/conv{layer}", 1))
            last = node("Relu", total)
    last = node("Gemm", node("Flatten", node("GlobalAveragePool", last)), tensors["fc/weights"], tensors["fc/bias"])
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)]
        for name, shape in (("picture", [1, 3, 112, 112]), (last, [1, 7]))
    ]
    graph = helper.make_graph(nodes, "expression", ends[0], ends[1], constants)
    return bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString())
