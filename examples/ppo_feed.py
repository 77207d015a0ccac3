"""PPO on a feed, in one file, in the manner of CleanRL. Copy it and change it.

    python examples/ppo_feed.py                # the made-up world, offline
    python examples/ppo_feed.py --gamma 0      # the same learner, without looking ahead
    python examples/ppo_feed.py --env-id ColdStart-Toys-v0

It needs torch, and uses the environments only through Gymnasium. The algorithm is that of Schulman et al. (2017),
"Proximal Policy Optimization Algorithms". Two things are particular to a feed:

- An action is a screen of different tiles. They are drawn without replacement from one softmax.
- There are hundreds or thousands of tiles, so one small network scores each of them in turn.
"""

import argparse
import dataclasses

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv
from torch import Tensor, nn

import coldstart_gym  # noqa: F401  (registers the ids)

SHOWN_LOGIT = -1e9  # rules a tile out; minus infinity would make the gradients NaN
LEAST_PROBABILITY = 1e-4  # keeps the logarithm finite
CRITIC_ITEMS = 16  # the critic sees the probabilities of so many of the likeliest items


@dataclasses.dataclass
class Args:
    """Each field is a flag: `num_envs` is `--num-envs`."""

    env_id: str = "ColdStart-Feed-v0"
    budget: int = 6  # turns in an episode
    screen: int = 8  # tiles in a turn
    seed: int = 0
    total_timesteps: int = 40_000
    num_envs: int = 64
    num_steps: int = 6  # of each environment, between two updates
    minibatch_size: int = 64
    update_epochs: int = 2
    learning_rate: float = 1e-2  # falls to zero
    gamma: float = 1.0
    gae_lambda: float = 0.7
    clip_coef: float = 0.2
    ent_coef: float = 0.01
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    width: int = 16  # of the actor's hidden layer
    eval_episodes: int = 1000


def make_envs(args: Args, num_envs: int, split: str) -> VectorEnv:
    """With `SAME_STEP`, an episode that ends restarts in the same call, so every step can be learnt from."""
    return gym.make_vec(
        args.env_id,
        num_envs=num_envs,
        autoreset_mode=AutoresetMode.SAME_STEP,
        observation="full",
        split=split,
        budget=args.budget,
        screen=args.screen,
    )


class Agent(nn.Module):
    """Reads the layout `full`: each of Q tiles' probability of a tap, the share of turns left, and Q shown flags."""

    def __init__(self, envs: VectorEnv, args: Args) -> None:
        super().__init__()
        self.screen = args.screen
        self.is_topic = torch.tensor(envs.get_attr("item_features")[0][:, 0])
        self.actor = nn.Sequential(nn.Linear(4, args.width), nn.ReLU(), nn.Linear(args.width, 1))
        self.critic = nn.Sequential(nn.Linear(CRITIC_ITEMS + 1, 64), nn.ReLU(), nn.Linear(64, 1))

    def split(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The probabilities [B, Q], the share of turns left [B, 1] and whether each tile was shown [B, Q]."""
        tiles = len(self.is_topic)
        probabilities, left, shown = observations.split([tiles, 1, tiles], dim=1)
        return probabilities, left, shown == 1

    def logits(self, observations: Tensor) -> Tensor:
        """[B, Q]"""
        probabilities, left, shown = self.split(observations)
        log_probabilities = probabilities.clamp(min=LEAST_PROBABILITY).log()
        features = torch.broadcast_tensors(probabilities, log_probabilities, self.is_topic, left)
        return self.actor(torch.stack(features, dim=2)).squeeze(2).masked_fill(shown, SHOWN_LOGIT)

    def value(self, observations: Tensor) -> Tensor:
        """[B] the discounted hits that are still to come."""
        probabilities, left, shown = self.split(observations)
        of_open_items = probabilities * ~shown * (1 - self.is_topic)
        likeliest = of_open_items.topk(CRITIC_ITEMS).values
        return self.screen * self.critic(torch.cat([likeliest, left], dim=1)).squeeze(1)


def sample_screens(logits: Tensor, screen: int) -> Tensor:
    """[B, screen] The highest logits under Gumbel noise are a draw without replacement."""
    noise = -torch.rand_like(logits).log().neg().log()
    return (logits + noise).topk(screen).indices


def log_probability(logits: Tensor, screens: Tensor) -> Tensor:
    """[B] of drawing these tiles in this order. Each is drawn from itself, the later ones and the rest."""
    drawn = logits.gather(1, screens)
    not_drawn = logits.scatter(1, screens, SHOWN_LOGIT).logsumexp(1, keepdim=True)
    remaining = torch.cat([not_drawn, drawn.flip(1)], dim=1).logcumsumexp(1)[:, 1:]
    return drawn.sum(1) - remaining.sum(1)


def train(args: Args) -> Agent:
    """Learn on the training users."""
    torch.manual_seed(args.seed)
    envs = make_envs(args, args.num_envs, "train")
    agent = Agent(envs, args)
    optimizer = torch.optim.Adam(agent.parameters(), eps=1e-5)
    batch_size = args.num_steps * args.num_envs
    iterations = max(args.total_timesteps // batch_size, 1)

    shape = (args.num_steps, args.num_envs)
    observations = torch.zeros(shape + envs.single_observation_space.shape)
    screens = torch.zeros((*shape, args.screen), dtype=torch.int64)
    log_probabilities, rewards, dones, values = torch.zeros((4, *shape))
    observation = torch.tensor(envs.reset(seed=args.seed)[0])

    for iteration in range(iterations):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - iteration / iterations)

        # Play.
        for step in range(args.num_steps):
            with torch.no_grad():
                logits = agent.logits(observation)
                values[step] = agent.value(observation)
            observations[step] = observation
            screens[step] = sample_screens(logits, args.screen)
            log_probabilities[step] = log_probability(logits, screens[step])
            actions = screens[step].numpy().reshape(envs.action_space.shape)
            next_observation, reward, terminated, _, _ = envs.step(actions)  # no episode is ever truncated
            observation = torch.tensor(next_observation)
            rewards[step] = torch.tensor(reward)
            dones[step] = torch.tensor(terminated)

        # Estimate the advantages (Schulman et al., 2016).
        advantages = torch.zeros(shape)
        advantage = torch.zeros(args.num_envs)
        next_value = agent.value(observation).detach()
        for step in reversed(range(args.num_steps)):
            discount = args.gamma * (1 - dones[step])
            surprise = rewards[step] + discount * next_value - values[step]
            advantage = surprise + discount * args.gae_lambda * advantage
            advantages[step] = advantage
            next_value = values[step]
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # Update.
        batch = [array.flatten(0, 1) for array in (observations, screens, log_probabilities, advantages, returns)]
        for _ in range(args.update_epochs):
            for rows in torch.randperm(batch_size).split(args.minibatch_size):
                optimizer.zero_grad()
                ppo_loss(agent, args, *(array[rows] for array in batch)).backward()
                nn.utils.clip_grad_norm_(agent.parameters(), args.max_grad_norm)
                optimizer.step()

        if iteration % 10 == 0:
            print(f"step {(iteration + 1) * batch_size:>9,}  hits an episode {args.budget * rewards.mean():.2f}")
    return agent


def ppo_loss(
    agent: Agent,
    args: Args,
    observations: Tensor,
    screens: Tensor,
    old_log_probabilities: Tensor,
    advantages: Tensor,
    returns: Tensor,
) -> Tensor:
    """The clipped objective, with the critic's error and a bonus for the entropy of a screen's first tile."""
    logits = agent.logits(observations)
    ratios = (log_probability(logits, screens) - old_log_probabilities).exp()
    clipped = ratios.clamp(1 - args.clip_coef, 1 + args.clip_coef)
    policy_loss = -torch.minimum(ratios * advantages, clipped * advantages).mean()
    value_loss = ((agent.value(observations) - returns) / args.screen).square().mean()
    entropy = torch.distributions.Categorical(logits=logits).entropy().mean()
    return policy_loss + args.vf_coef * value_loss - args.ent_coef * entropy


def evaluate(agent: Agent, args: Args) -> np.ndarray:
    """The hits of each of `eval_episodes` validation users, who are shown the tiles with the highest logits."""
    envs = make_envs(args, args.eval_episodes, "validation")
    observation, _ = envs.reset(seed=args.seed)
    hits = np.zeros(args.eval_episodes)
    for _ in range(args.budget):
        with torch.no_grad():
            screens = agent.logits(torch.tensor(observation)).topk(args.screen).indices
        observation, reward, *_ = envs.step(screens.numpy().reshape(envs.action_space.shape))
        hits += reward
    return hits


def parse_args() -> Args:
    """`Args` from the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for field in dataclasses.fields(Args):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=type(field.default), default=field.default, help="default: %(default)s")
    return Args(**vars(parser.parse_args()))


if __name__ == "__main__":
    args = parse_args()
    torch.set_num_threads(1)  # more gain little at this size
    hits = evaluate(train(args), args)
    print(f"validation users: {hits.mean():.2f} ± {1.96 * hits.std() / np.sqrt(len(hits)):.2f} hits")
