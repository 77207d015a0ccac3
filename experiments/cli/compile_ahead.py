"""On a first run, a second process compiles what an interview will need, while the command does its own work.

The two meet only in the kernels' cache. Whatever the second process has not finished is compiled when it is needed.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

MODEL = "books"  # any model with tastes needs the same kernels
TILES = 4


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Run the second process for no longer than the `with` block, and only if it can help."""
    if not _can_help():
        yield
        return
    command = [sys.executable, "-P", "-m", __name__]  # -P keeps the user's own files from being imported
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent) as process:
        try:
            yield
        finally:
            process.kill()


def _can_help() -> bool:
    from coldstart_gym._util.kernel_cache import is_saved, writable_folder
    from coldstart_gym._util.threads import may_split
    from coldstart_gym.lists.reasons import add_family_closeness

    # The rehearsal ends with a list's reasons.
    return not is_saved(add_family_closeness) and may_split() and writable_folder() is not None


def rehearse() -> None:
    """Make a list, show a screen and ask a question.

    A server's own rehearsal begins with topics and ends with a list, so the two seldom compile the same kernel at once.
    """
    from coldstart_gym import load_model
    from coldstart_gym.agents import Interview, make_agent

    interview = Interview(make_agent("taste", load_model(MODEL), budget=2))
    interview.tell(interview.model.item_ids[0])
    interview.recommend(TILES)
    interview.ask_many(TILES)
    interview.answer(interview.ask(), interview.model.questions.best_answer)
    interview.explain(TILES)


if __name__ == "__main__":
    rehearse()
