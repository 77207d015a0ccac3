"""Learning from the interviews that `coldstart serve --record` has kept.

Their answers cannot simply join the ratings. We chose what to ask, so the asked items would gain raters that no other
item had the chance to gain, and "haven't seen it" would be lost among the items that were never asked. What counts
instead is how each answer differs from what the model expected of that user at that moment. The questions depended
only on earlier answers, so if the model is right these surprises have a mean of zero, however often an item is asked.
"""

from coldstart_gym.fitting.recorded.learning import learn_from_interviews

__all__ = ["learn_from_interviews"]
