"""A trained network as an ONNX graph, from an environment's observation to its action."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from coldstart_gym.agents.learned import feed_network, group_network
from coldstart_gym.agents.learned.network import RULED_OUT, Network, Perceptron
from coldstart_gym.envs import observations
from coldstart_gym.envs.observations import Observer
from coldstart_gym.version import __version__

OPSET = 17  # of 2022, which every maintained runtime reads


class Graph:
    """Collects nodes. A value is known by its name; a number or an array in its place becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, outputs: list[str] | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its first output."""
        outputs = outputs or [f"{operator.lower()}_{len(self.nodes)}"]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def columns(self, matrix: str, start: int, end: int, step: int = 1) -> str:
        """`matrix[:, start:end:step]`."""
        return self.add("Slice", matrix, [start], [end], [1], [step])

    def column(self, matrix: str, index: int) -> str:
        """[B, 1] one column of `matrix`."""
        return self.columns(matrix, index, index + 1)

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array.astype("f4" if array.dtype.kind == "f" else "i8"), name))
        return name


def policy_graph(network: Network, observer: Observer, screen: int) -> onnx.ModelProto:
    """From `observation` [B, width] to `action`, [B] or [B, screen], and `logits` [B, Q].

    The logit of a question that has been asked is minus infinity.

    Args:
        observer: of the layout `full` for a `GroupNetwork` or a `FeedNetwork`, and otherwise `history`.
    """
    graph = Graph()
    if isinstance(network, feed_network.FeedNetwork):
        asked = graph.columns("observation", observer.asked_offset, observer.width)
        logits = _feed_logits(graph, network, observer, asked)
    else:
        read = _read_full if isinstance(network, group_network.GroupNetwork) else _read_history
        inputs, asked = read(graph, observer)
        logits = _apply(graph, network.perceptron, inputs)
    graph.add("Where", graph.add("Greater", asked, 0.0), -np.inf, logits, outputs=["logits"])
    if screen == 1:
        graph.add("ArgMax", "logits", axis=1, keepdims=0, outputs=["action"])
    else:
        graph.add("TopK", "logits", [screen], outputs=["best_logits", "action"])

    action_shape: list[str | int] = ["batch"] if screen == 1 else ["batch", screen]
    body = helper.make_graph(
        graph.nodes,
        "policy",
        inputs=[helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["batch", observer.width])],
        outputs=[
            helper.make_tensor_value_info("action", TensorProto.INT64, action_shape),
            helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", observer.question_count]),
        ],
        initializer=graph.constants,
    )
    return helper.make_model_gen_version(
        body,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="coldstart-gym",
        producer_version=__version__,
    )


def _read_full(graph: Graph, observer: Observer) -> tuple[str, str]:
    """`group_inputs` [B, F], and the flags [B, Q] of the questions that have been asked."""
    groups = observer.left_offset
    roots = graph.add("Sqrt", graph.columns("observation", 0, groups))
    leaders = min(2, groups)
    greatest = graph.add("TopK", roots, [leaders], outputs=["greatest_roots", "likeliest_groups"])
    runner_up = graph.add("Max", graph.column(greatest, leaders - 1), group_network.LEAST_ROOT)
    odds = graph.add("Min", graph.add("Div", roots, runner_up), 1.0)
    turns_left = graph.add("Mul", graph.column("observation", groups), float(observer.budget))
    horizons = graph.add("Min", graph.add("Div", group_network.HORIZONS, turns_left), 1.0)
    stretched = [
        graph.add("Mul", roots, float(group_network.BELIEF_STRETCH)),
        graph.add("Mul", odds, float(group_network.ODDS_STRETCH)),
        graph.add("Mul", horizons, float(group_network.HORIZON_STRETCH)),
    ]
    inputs = graph.add("Sub", graph.add("Concat", *stretched, axis=1), 1.0)
    return inputs, graph.columns("observation", observer.asked_offset, observer.width)


def _read_history(graph: Graph, observer: Observer) -> tuple[str, str]:
    """`inputs_from_history` [B, F], and the flags [B, Q] of the questions that have been asked."""
    progress = graph.columns("observation", observer.left_offset, observer.width)
    turn_share = graph.column(progress, observations.TURN_SHARE)
    parts = [
        graph.columns("observation", 0, observer.left_offset),
        graph.add("Div", turn_share, graph.add("Max", graph.column(progress, observations.LEFT), turn_share)),
        graph.add("Div", graph.column(progress, observations.UNANSWERED), turn_share),
        graph.column(progress, observations.LEAVING),
    ]

    # A slot holds (question + 1) / Q, or 0 while it is empty. Empty slots write into a first column, which is dropped.
    count = observer.question_count
    first_slot = observations.FIRST_SLOT + observations.QUESTION
    slots = graph.columns(progress, first_slot, observer.width, observations.SLOT_WIDTH)
    places = graph.add("Cast", graph.add("Round", graph.add("Mul", slots, float(count))), to=TensorProto.INT64)
    shape = graph.add("Concat", graph.add("Shape", "observation", end=1), [count + 1], axis=0)
    flags = graph.add("ScatterElements", graph.add("ConstantOfShape", shape), places, slots, axis=1)
    return graph.add("Concat", *parts, axis=1), graph.columns(flags, 1, count + 1)


def _feed_logits(graph: Graph, network: feed_network.FeedNetwork, observer: Observer, shown: str) -> str:
    """`FeedNetwork.logits` [B, Q], given the flags [B, Q] of the tiles that have been shown."""
    candidates = network.candidates
    topics, tiles = candidates.topic_count, candidates.tile_count
    belief = graph.columns("observation", 0, tiles)
    belief = graph.add("Where", graph.add("Greater", shown, 0.0), feed_network.SHOWN, belief)
    item_belief = graph.columns(belief, topics, tiles)
    graph.add("TopK", item_belief, [candidates.item_count], outputs=["shortlist_belief", "shortlist"])
    probabilities = graph.add("Concat", graph.columns(belief, 0, topics), "shortlist_belief", axis=1)
    probabilities = graph.add("Max", probabilities, feed_network.LEAST_PROBABILITY)
    means = graph.add("ReduceMean", graph.columns(probabilities, topics, candidates.count), axes=[1])
    best_screen = graph.add("ReduceMean", graph.columns(probabilities, topics, topics + candidates.screen), axes=[1])
    turns_left = graph.add("Max", graph.add("Mul", graph.column("observation", tiles), float(observer.budget)), 1.0)
    user_inputs = [
        graph.add("Log", graph.add("Div", means, candidates.opening_mean)),
        graph.add("Log", graph.add("Div", best_screen, means)),
        graph.add("Reciprocal", turns_left),
        graph.add("Log", turns_left),
    ]

    lifts = graph.add("Unsqueeze", graph.add("Log", graph.add("Div", probabilities, means)), [2])
    each_candidate = graph.add("Shape", lifts)
    features = graph.add("Expand", candidates.for_each(network.topic_features), each_candidate)
    users = graph.add("Expand", graph.add("Unsqueeze", graph.add("Concat", *user_inputs, axis=1), [1]), each_candidate)
    rows = graph.add("Reshape", graph.add("Concat", lifts, features, users, axis=2), [-1, feed_network.SCORER_INPUTS])
    scores = graph.add("Reshape", _apply(graph, network.perceptron, rows), [-1, candidates.count])
    scores = graph.add("Add", scores, candidates.for_each(network.topic_biases))

    ruled_out = graph.add("Expand", RULED_OUT, graph.add("Shape", item_belief))
    item_scores = graph.columns(scores, topics, candidates.count)
    item_logits = graph.add("ScatterElements", ruled_out, "shortlist", item_scores, axis=1)
    return graph.add("Concat", graph.columns(scores, 0, topics), item_logits, axis=1)


def _apply(graph: Graph, perceptron: Perceptron, inputs: str) -> str:
    values = inputs
    for depth, (weight, bias) in enumerate(zip(perceptron.weights, perceptron.biases, strict=True)):
        if depth > 0:
            values = graph.add("Relu", values)
        values = graph.add("Gemm", values, weight, bias)
    return values
