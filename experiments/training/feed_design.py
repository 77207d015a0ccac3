"""The policy for a feed, as training sees it."""

from collections.abc import Sequence

import numpy as np
import torch

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.agents.learned.feed_network import (
    LEAST_PROBABILITY,
    LEVEL,
    SCORER_INPUTS,
    TOPIC_FEATURES,
    USER_INPUTS,
    Candidates,
    FeedNetwork,
)
from coldstart_gym.agents.learned.network import RULED_OUT
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.training.designs import CRITIC_WIDTH, Design
from coldstart_gym.experiments.training.layers import Scaling, linear_layers, to_perceptron
from coldstart_gym.models.feed import FeedModel

SCORER_WIDTH = 32


class FeedDesign(Design):
    """`width` is that of the scorer's one hidden layer.

    The reward in training is the hits that the belief expects of a screen. Real hits are too rare to learn from
    quickly: on Toys, most users give none.
    """

    observation = "full"
    imitation_rate = 2e-2
    finetuning_rate = 2e-3
    ppo_rate = 1e-2
    batches_per_turn = 1
    logged_points = 4
    watched_users = 1024

    def __init__(self, setting: Setting, width: int | None) -> None:
        model = setting.model.part(FeedModel)  # type: ignore[type-abstract]
        self.budget = setting.budget
        self.candidates = Candidates(model)
        self.topic_features = _topic_features(model)
        self.input_width = self.candidates.input_width
        self.hidden_widths = [width or SCORER_WIDTH]

    def layers(self) -> torch.nn.Sequential:
        return torch.nn.Sequential(TileLogits(self.head()))

    def head(self) -> "CandidateScorer":
        return CandidateScorer(self.candidates, self.topic_features, self.hidden_widths)

    def critic(self) -> "HitsCritic":
        return HitsCritic(self.candidates)

    def inputs_from(self, observations: Floats32) -> Floats32:
        tiles = self.candidates.tile_count
        belief, share_left, shown = observations[:, :tiles], observations[:, tiles], observations[:, tiles + 1 :]
        return self.candidates.inputs(belief, shown == 0, np.rint(share_left * self.budget))

    def network(self, layers: Sequence[torch.nn.Module]) -> FeedNetwork:
        (scorer,) = (module for module in layers[0].modules() if isinstance(module, CandidateScorer))
        biases = scorer.topic_biases.numpy(force=True).copy()
        return FeedNetwork(to_perceptron(scorer.layers), self.topic_features, biases, self.candidates)

    def progress(self, shard: Arrays) -> Floats32:
        rewards = np.zeros(shard["progress"].shape, np.float32)
        rewards[1:][shard["taken"]] = self.expected_hits(shard["inputs"], shard["asked"])
        return rewards.cumsum(axis=0)

    def expected_hits(self, inputs: Floats32, screens: Ints) -> Floats32:
        """[B] of `screens` [B, screen]. A screen from a new user's shortlist earns about 1, in any feed."""
        candidates = self.candidates
        is_shown = (inputs[:, candidates.items, None] == screens[:, None, :]).any(axis=2)
        relative_probabilities = np.exp(inputs[:, candidates.item_lifts] + inputs[:, [LEVEL]])
        return np.asarray((relative_probabilities * is_shown).sum(axis=1) / candidates.screen)


class CandidateScorer(torch.nn.Module):
    """From inputs [B, F] to a logit for each candidate [B, C], as in `FeedNetwork`."""

    features: torch.Tensor

    def __init__(self, candidates: Candidates, topic_features: Floats32, hidden_widths: list[int]) -> None:
        super().__init__()
        self.candidates = candidates
        self.register_buffer("features", torch.tensor(candidates.for_each(topic_features)))
        self.layers = linear_layers([SCORER_INPUTS, *hidden_widths, 1])
        self.topic_biases = torch.nn.Parameter(torch.zeros(candidates.topic_count))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        lifts = inputs[:, self.candidates.lifts, None]
        features = self.features.expand(len(inputs), -1, -1)
        users = inputs[:, None, :USER_INPUTS].expand(-1, self.candidates.count, -1)
        scores: torch.Tensor = self.layers(torch.cat([lifts, features, users], dim=2))[..., 0]
        return scores + torch.nn.functional.pad(self.topic_biases, (0, self.candidates.item_count))


class TileLogits(torch.nn.Module):
    """A scorer's logits, each in the place of its tile [B, Q]."""

    def __init__(self, scorer: CandidateScorer) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        candidates = self.scorer.candidates
        tiles = torch.as_tensor(candidates.tiles(inputs.numpy(force=True)), device=inputs.device)
        return inputs.new_full((len(inputs), candidates.tile_count), RULED_OUT).scatter(1, tiles, self.scorer(inputs))


class HitsToCome(torch.nn.Module):
    """[B, 1] the reward that is still to come, as a multiple of what a screen from the user's shortlist earns now."""

    def __init__(self, candidates: Candidates) -> None:
        super().__init__()
        self.input_width = candidates.lifts.stop
        self.layers = linear_layers([self.input_width, CRITIC_WIDTH, CRITIC_WIDTH, 1])
        self.lift_factor = 1 / np.sqrt(candidates.count)  # or the many lifts would drown the inputs about the user

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        lifts = self.lift_factor * inputs[:, USER_INPUTS : self.input_width]
        screens: torch.Tensor = self.layers(torch.cat([inputs[:, :USER_INPUTS], lifts], dim=1))
        return screens * inputs[:, [LEVEL]].exp()


class HitsCritic(torch.nn.Module):
    """The reward so far, plus `HitsToCome`."""

    def __init__(self, candidates: Candidates) -> None:
        super().__init__()
        self.to_come = HitsToCome(candidates)

    def forward(self, inputs: torch.Tensor, turns: torch.Tensor, progress: torch.Tensor) -> torch.Tensor:
        to_come: torch.Tensor = self.to_come(inputs)
        return progress + to_come[:, 0]


def _topic_features(model: FeedModel) -> Floats32:
    """[T, 3] a 1 that marks a topic, how often it is tapped, and how much of the items' variance its tap explains."""
    topics = model.topic_count
    if not topics:
        return np.zeros((0, TOPIC_FEATURES), np.float32)
    mean, covariance, ridge = model.gaussian
    explained = np.square(covariance[:topics, topics:]).sum(axis=1) / (covariance.diagonal()[:topics] + ridge)
    logs = np.log(np.column_stack([mean[:topics], explained]) + LEAST_PROBABILITY)
    return np.column_stack([np.ones(topics), Scaling.of(logs)(logs)]).astype(np.float32)
