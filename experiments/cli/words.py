"""`coldstart words`: the page's words, to translate or reword."""

import typer

from coldstart_gym._util.errors import require


def words() -> None:
    """Print all that the onboarding page says. Save it, edit it, and give it to `coldstart serve --words`."""
    require("fastapi", "serve")
    from coldstart_gym.agents.serving.web.words import DEFAULT_FILE

    typer.echo(DEFAULT_FILE.read_bytes(), nl=False)  # as UTF-8, whatever the terminal's encoding
