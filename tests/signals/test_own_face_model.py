import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from affectrig import UserError
from affectrig_signals.face.networks import custom_expression_network
from affectrig_signals.face.trained import UnitRegressors, load_trained
from tests.lab.studies import write


def test_a_model_with_several_outputs_keeps_their_order(tmp_path):
    heads = {"valence": [-0.5], "emotions": [0.25, 0.75], "arousal": [0.5]}
    nodes = [helper.make_node("GlobalAveragePool", ["x"], ["pooled"]), helper.make_node("Flatten", ["pooled"], ["y"])]
    constants = []
    for name, values in reversed(heads.items()):
        nodes.append(helper.make_node("Gemm", ["y", f"{name}_weights", f"{name}_bias"], [name]))
        constants.append(numpy_helper.from_array(np.zeros((3, len(values)), "f4"), f"{name}_weights"))
        constants.append(numpy_helper.from_array(np.array(values, "f4"), f"{name}_bias"))
    inputs = [helper.make_tensor_value_info("x", 1, [1, 3, 16, 16])]
    outputs = [helper.make_tensor_value_info(name, 1, [1, len(values)]) for name, values in heads.items()]
    onnx.save(helper.make_model(helper.make_graph(nodes, "heads", inputs, outputs, constants)), tmp_path / "own.onnx")
    names = ["valence", "happiness", "sadness", "arousal"]
    model = write(tmp_path / "own.yaml", {"file": "own.onnx", "size": 16, "softmax": False, "outputs": names})
    found = custom_expression_network(model).predict(np.zeros((16, 16, 3), np.uint8))
    assert [found[name] for name in names] == pytest.approx([-0.5, 0.25, 0.75, 0.5])


def test_a_second_trained_model_of_one_kind_does_not_silently_replace_the_first(tmp_path):
    for unit in ("AU04", "AU12"):
        UnitRegressors([unit], [[0.0]], [0.0]).save(tmp_path / f"{unit}.json")
    with pytest.raises(UserError, match="second model of the kind 'units'"):
        load_trained([tmp_path / "AU04.json", tmp_path / "AU12.json"])
