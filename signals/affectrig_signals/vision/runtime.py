"""Runs a network on one core: TensorFlow Lite in LiteRT where that is installed, and everything else in OpenCV."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from affectrig.data.recording import Samples

Network = Callable[[Samples], list[Samples]]
"""Takes one picture (height × width × colours) or one table, and returns the flattened outputs."""


def tflite_network(model: bytes) -> Network:
    """Loads a TensorFlow Lite model. The two libraries order its outputs differently, so the largest comes first."""
    cv2.setNumThreads(1)
    if not find_spec("ai_edge_litert"):
        net = cv2.dnn.readNetFromTFLite(np.frombuffer(model, np.uint8))
        network = _opencv_network(net, net.getUnconnectedOutLayersNames())
        return lambda values: sorted(network(values), key=len, reverse=True)
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model, num_threads=1)
    with _without_native_messages():
        interpreter.allocate_tensors()
    input_index = interpreter.get_input_details()[0]["index"]
    output_indices = [output["index"] for output in interpreter.get_output_details()]

    def run(values: Samples) -> list[Samples]:
        interpreter.set_tensor(input_index, values[None])
        interpreter.invoke()
        return sorted((interpreter.get_tensor(index).ravel() for index in output_indices), key=len, reverse=True)

    return run


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """LiteRT announces its delegate on the error stream, and has no setting against that."""
    stream = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(stream, 2)
        os.close(stream)


def onnx_network(model: bytes) -> Network:
    """Loads an ONNX model. Its outputs come in the order in which the model declares them."""
    import onnx

    net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))
    return _opencv_network(net, [output.name for output in onnx.load_model_from_string(model).graph.output])


def _opencv_network(net: cv2.dnn.Net, output_names: Sequence[str]) -> Network:
    def run(values: Samples) -> list[Samples]:
        net.setInput(np.ascontiguousarray((values.transpose(2, 0, 1) if values.ndim == 3 else values)[None]))
        return [output.ravel() for output in net.forward(output_names)]

    return run
