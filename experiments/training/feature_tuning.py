"""Fine-tuning on real users, who are few: a policy gradient over the whole network would learn them by heart.

Only one weight for each item feature is tuned, which adds to every question's logit. Its gradient is that of evolution
strategies (Salimans et al., 2017): each user is interviewed twice, under opposite random changes of the weights.
"""

import math

import numpy as np
import torch

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.agents.learned.item_network import ItemNetwork
from coldstart_gym.agents.learned.policy import best_open
from coldstart_gym.envs.setting import Setting
from coldstart_gym.experiments.training.designs import ItemDesign
from coldstart_gym.experiments.training.learner import Learner, RoundReport
from coldstart_gym.experiments.training.practice import Shard, begin_shard, select_users
from coldstart_gym.interfaces import State

ROUND_USERS = 1024
# Both were chosen by cross-validation on the training and validation users of Books and Shop.
NOISE = 1.5  # the deviation of the random change in a logit
TRUST = 3.0  # a weight settles at this multiple of its gradient's t-statistic over the real users
PRIOR_ROUNDS = 3  # that count as having found no gradient, so that the first rounds' noise moves little


class FeatureTuning(Learner):
    """Keeps the weights at the running mean of what each round makes of them. Weak evidence leaves them near zero."""

    def __init__(self, setting: Setting, design: ItemDesign, student: torch.nn.Sequential, user_count: int) -> None:
        self.setting = setting
        self.design = design
        self.student = student
        self.user_count = user_count
        feature_count = design.features.shape[1]
        # Scaled so that weights of deviation 1 give logits of deviation 1.
        self.factors = design.feature_scaling.factors / math.sqrt(feature_count)
        self.features = design.feature_scaling(design.features) / math.sqrt(feature_count)
        self.weights = np.zeros(feature_count, np.float32)
        self.rounds = np.zeros(1, np.int64)

    def learn(self, rng: np.random.Generator, progress: float) -> RoundReport:
        network = self.network()
        shard = Shard(ROUND_USERS, self.setting.budget, int(rng.integers(2**63)))
        directions = rng.standard_normal((ROUND_USERS, len(self.weights)), np.float32)
        changes = NOISE * directions @ self.features.T
        scores, steps = self._play(network, shard, changes)
        opposite_scores, opposite_steps = self._play(network, shard, -changes)

        differences = scores - opposite_scores
        target = np.zeros(len(self.weights))
        if differences.any():
            gradient = differences @ directions / ROUND_USERS
            target = TRUST * gradient / math.sqrt(np.mean(differences**2) / self.user_count)
        self.rounds += 1
        self.weights += (target - self.weights) / (self.rounds + PRIOR_ROUNDS)
        return RoundReport(
            steps + opposite_steps, {"finetune/logit_change": float((self.features @ self.weights).std())}
        )

    def network(self) -> ItemNetwork:
        imitated = self.design.network(list(self.student))
        return ItemNetwork(imitated.user_tower, imitated.item_tower, imitated.model, self.factors * self.weights)

    def tensors(self) -> list[torch.Tensor]:
        return [torch.from_numpy(self.weights), torch.from_numpy(self.rounds)]

    def _play(self, network: ItemNetwork, shard: Shard, changes: Floats32) -> tuple[Floats, int]:
        """Each user's score [B] when `changes` [B, Q] are added to the logits, and how many turns were taken."""
        episodes, cohort, numbers = begin_shard(self.setting, shard)

        def act(state: State) -> Ints:
            rows = np.flatnonzero(~episodes.ended)
            present = select_users(state, rows)
            questions = np.zeros((shard.users, state.screen), np.int64)
            questions[rows] = best_open(network.logits(present) + changes[rows], present.mask, state.screen)
            return questions[:, 0] if state.screen == 1 else questions

        *_, last = episodes.play(act, self.setting.users, cohort, numbers)
        return np.nan_to_num(self.setting.task.score(last.beliefs, cohort)), int(episodes.turns.sum())
