"""Runs a network on one core: in LiteRT where there is one, and otherwise in OpenCV."""

from collections.abc import Callable
from importlib.util import find_spec

import cv2
import numpy as np

from affectrig.data.recording import Samples

Network = Callable[[Samples], list[Samples]]
"""From one picture as height × width × colours, or one table, to the flat outputs, the largest first."""


def tflite_network(model: bytes) -> Network:
    if not find_spec("ai_edge_litert"):
        return opencv_network(cv2.dnn.readNetFromTFLite(np.frombuffer(model, np.uint8)))
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_content=model, num_threads=1)
    interpreter.allocate_tensors()
    inlet, outlets = interpreter.get_input_details()[0]["index"], [o["index"] for o in interpreter.get_output_details()]

    def run(values: Samples) -> list[Samples]:
        interpreter.set_tensor(inlet, values[None])
        interpreter.invoke()
        return sorted((interpreter.get_tensor(outlet).ravel() for outlet in outlets), key=len, reverse=True)

    return run


def opencv_network(net: cv2.dnn.Net) -> Network:
    outlets = net.getUnconnectedOutLayersNames()

    def run(values: Samples) -> list[Samples]:
        net.setInput(np.ascontiguousarray((values.transpose(2, 0, 1) if values.ndim == 3 else values)[None]))
        return sorted((output.ravel() for output in net.forward(outlets)), key=len, reverse=True)

    return run
