"""ONNX files as agents."""

import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments.evaluation.evaluator import evaluate_setting

onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

SETTING = setting_for("ColdStart-Feed-v0", groups=4, budget=3, screen=2)
TILES = SETTING.model.items


def write_policy(path, width=TILES + 1, batch="users", **metadata):
    """Its logits are the belief, with every topic last: it plays as `myopic` does."""
    helper, single = onnx.helper, onnx.TensorProto.FLOAT
    weights = np.eye(width, TILES, dtype=np.float32) * (np.arange(TILES) >= SETTING.model.topic_count)
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "weights"], ["logits"])],
        "policy",
        [helper.make_tensor_value_info("x", single, [batch, width])],
        [helper.make_tensor_value_info("logits", single, [batch, TILES])],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return str(path)


@pytest.mark.parametrize("batch", ["users", 1])
def test_logits_are_masked_and_the_layout_follows_from_the_width(tmp_path, batch):
    agents = {"file": write_policy(tmp_path / "policy.onnx", batch=batch), "myopic": "myopic"}
    results = evaluate_setting(SETTING, agents, sample=30)
    assert (results["file"].questions == results["myopic"].questions).all()


def test_an_exported_policy_plays_as_the_policy_itself(tmp_path):
    from coldstart_gym.experiments.training.onnx_export import export_onnx

    export_onnx("distilled", "books", tmp_path / "books.onnx", budget=3, screen=8)
    setting = setting_for("ColdStart-Books-v0", budget=3, screen=8)
    results = evaluate_setting(setting, {"file": tmp_path / "books.onnx", "own": "distilled"}, sample=20)
    assert (results["file"].questions == results["own"].questions).mean() > 0.95  # rounding can swap two tiles


def test_a_file_that_does_not_fit_says_why(tmp_path):
    (tmp_path / "text.onnx").write_text("not a graph")
    causes = {
        tmp_path / "absent.onnx": "there is no file",
        tmp_path / "text.onnx": "is not an ONNX file",
        write_policy(tmp_path / "narrow.onnx", width=7): "takes 7 numbers",
        write_policy(tmp_path / "other.onnx", model_hash="0123"): "exported for model_hash 0123",
    }
    for path, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            evaluate_setting(SETTING, [path], sample=2)
