"""The step limit that an environment's `spec` declares."""

from dataclasses import replace

from gymnasium.envs.registration import EnvSpec

from coldstart_gym.envs.copies import SimulatorFace


class DeclaresStepLimit(SimulatorFace):
    """Fills in `spec.max_episode_steps`, which `TimeAwareObservation` and d3rlpy's Minari loader need.

    A limit in the registry could not follow `budget=`. The limit is one more than the budget, because whoever remakes
    the environment from its spec wraps it in `TimeLimit`, which would call the last step of each episode truncated.
    """

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """What `gym.make` or `gym.make_vec` made this from."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            spec = replace(spec, max_episode_steps=spec.kwargs.get("max_episode_steps") or self.budget + 1)
        self._spec = spec
