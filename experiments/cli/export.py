"""`coldstart export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.text import printable
from coldstart_gym.experiments.cli.options import Answers, Unseen
from coldstart_gym.experiments.cli.train import (
    Budget,
    DataSet,
    Groups,
    ItemsFile,
    Model,
    Patience,
    Screen,
    with_answers,
)


def export(
    policy: Annotated[str, Argument(help="A policy file, or distilled for the one that ships with the model.")],
    model: Model,
    out: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    budget: Budget = None,
    screen: Screen = None,
    patience: Patience = None,
    ratings: Annotated[
        Path | None, Option(metavar="FILE", help="For ColdStart-Feed-v0: the ratings that the policy was trained on.")
    ] = None,
    items: ItemsFile = None,
    groups: Groups = None,
    data_set: DataSet = None,
    answers: Answers = None,
    unseen: Unseen = None,
) -> None:
    """Write a trained policy as an ONNX file that turns the environment's observations into actions.

    The options describe the environment whose observations the file will be given.
    """
    from coldstart_gym.experiments.training import export_onnx

    source = with_answers(model, answers, unseen)
    about = export_onnx(
        policy,
        source,
        out,
        budget=budget,
        screen=screen,
        patience=patience,
        ratings=ratings,
        items=items,
        groups=groups,
        data_set=data_set,
    )
    print(
        printable(
            f"wrote {out}, which gives the policy's logits in onnxruntime. It takes the {about['observation']} "
            f"observation [batch, {about['width']}] of {about['model']} with budget={about['budget']}"
            + (f" and screen={about['screen']}" if about["screen"] != "1" else "")
        )
    )
