"""The step limit that an environment's `spec` declares."""

from dataclasses import replace

from gymnasium.envs.registration import EnvSpec

from coldstart_gym.envs.copies import SimulatorFace


class DeclaredLimit(int):
    """A step limit that describes the episodes, and never cuts one short.

    `gym.make(spec, budget=...)` hands the old spec's limit to `TimeLimit`, where a larger budget would overrun it.
    """

    def __le__(self, steps: int) -> bool:
        return False  # Python asks this for `TimeLimit`'s test, `steps >= limit`


class DeclaresStepLimit(SimulatorFace):
    """Fills in `spec.max_episode_steps`, which `TimeAwareObservation` and d3rlpy's Minari loader need.

    A limit in the registry could not follow `budget=`. The limit is one more than the budget, because whoever remakes
    the environment from its spec as JSON gets a real `TimeLimit`, which would call each episode's last step truncated.
    """

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """What `gym.make` or `gym.make_vec` made this from."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            limit = spec.kwargs.get("max_episode_steps")  # `gym.make_vec` passes it on as a keyword
            if limit is None or isinstance(limit, DeclaredLimit):
                limit = DeclaredLimit(self.budget + 1)
            spec = replace(spec, max_episode_steps=limit)
        self._spec = spec
