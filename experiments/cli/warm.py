"""`coldstart warm`."""

from typing import Annotated

from typer import Argument

from coldstart_gym._util.errors import InputError, one_of


def warm(
    features: Annotated[
        list[str] | None,
        Argument(
            help="What to compile: environments, agents, feeds, fitted (fit and serve), backtest, browse.",
            show_default="all",
        ),
    ] = None,
) -> None:
    """Compile now what a first run would, for example while building a container image."""
    from coldstart_gym._util import kernel_cache
    from coldstart_gym.experiments.cli.warm_up import FEATURES

    chosen = [one_of("a feature", name, FEATURES) for name in features or FEATURES]
    folder = kernel_cache.writable_folder()
    if folder is None:
        raise InputError("there is no folder to keep compiled code in: set NUMBA_CACHE_DIR to one that is writable")
    for name in chosen:
        FEATURES[name]()
    print(f"Compiled {', '.join(chosen)}. The compiled code is under {folder}.")
