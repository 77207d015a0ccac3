from coldstart_gym.agents.entrants import *  # noqa: F403
