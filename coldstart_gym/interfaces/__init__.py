"""The four parts of an episode, which know little of each other. docs/guides/concepts.md has the picture.

- A `UserModel` says how people answer.
- `Beliefs` hold what that model makes of the answers of a batch of users.
- `Users` give the true answers.
- A `Task` says what counts as success, and is the only part that may compare a belief with the truth.

The environments and the evaluator take a model, its users and a task. An agent sees only a `State`.
"""

from coldstart_gym.interfaces.beliefs import Arrival, Beliefs, Scores, SomeBeliefs, State
from coldstart_gym.interfaces.model import FINGERPRINT_DIGITS, UserModel
from coldstart_gym.interfaces.users import Cohort, Measures, Panel, Task, Users

__all__ = [
    "FINGERPRINT_DIGITS",
    "Arrival",
    "Beliefs",
    "Cohort",
    "Measures",
    "Panel",
    "Scores",
    "SomeBeliefs",
    "State",
    "Task",
    "UserModel",
    "Users",
]
