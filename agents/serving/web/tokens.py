"""Signed tokens. They pass through a visitor's browser, which can read them but cannot make or alter one."""

import hashlib
import hmac
import os
import secrets
from typing import NamedTuple

from itsdangerous import BadData, URLSafeSerializer

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.web.errors import FieldError
from coldstart_gym.agents.serving.web.requests import checked_user
from coldstart_gym.data.record.visits import Visit

SECRET_VARIABLE = "COLDSTART_SECRET"
LEAST_SECRET_CHARACTERS = 32
RANDOM_ID_BYTES = 16
HOW_TO_SET_A_SECRET = f"set {SECRET_VARIABLE} to a random text, such as the output of `openssl rand -hex 32`"


def random_id() -> str:
    """One that nobody can guess."""
    return secrets.token_hex(RANDOM_ID_BYTES)


class Visitor(NamedTuple):
    """Who comes to the page: a random id and, if the operator knows the user, the operator's id for them."""

    id: str
    user: str | None = None


class Tokens:
    """Makes and checks tokens with the operator's secret.

    A visitor's token says who somebody is. A ticket, which is part of a state, ties one interview to its `Visit`.
    """

    def __init__(self, secret: str) -> None:
        secret = secret.strip()  # one that comes from a file ends in a line break, which no header can hold
        if len(secret) < LEAST_SECRET_CHARACTERS:
            raise InputError(f"the secret needs at least {LEAST_SECRET_CHARACTERS} characters: {HOW_TO_SET_A_SECRET}")
        self._secret = secret
        self._visitors, self._tickets = (
            URLSafeSerializer(secret, salt=purpose, signer_kwargs={"digest_method": hashlib.sha256})
            for purpose in ("coldstart visitor", "coldstart ticket")
        )

    def is_secret(self, text: str) -> bool:
        """Whether a caller knows the secret, and so is the operator."""
        return hmac.compare_digest(text.encode(), self._secret.encode())

    def token_of(self, visitor: Visitor) -> str:
        """For the browser to keep."""
        return self._visitors.dumps(visitor)

    def visitor_in(self, token: str) -> Visitor:
        """From what `token_of` returned."""
        try:
            return Visitor(*self._visitors.loads(token))
        except BadData:
            raise FieldError("visitor", "is not a token that was made with this server's secret") from None

    def ticket_for(self, interview: str, visit: Visit) -> str:
        """For the interview's state."""
        return self._tickets.dumps([interview, *visit])

    def visit_in(self, ticket: str, interview: str | None) -> Visit | None:
        """None unless the ticket is genuine, and is that interview's own."""
        try:
            owner, *visit = self._tickets.loads(ticket)
        except BadData:
            return None
        return Visit(*visit) if owner == interview else None


def tokens_for(secret: str | None) -> Tokens | None:
    """With `secret` or else the environment's. None if there is neither."""
    if secret is None:
        secret = os.environ.get(SECRET_VARIABLE) or None
    return None if secret is None else Tokens(secret)


def visitor_token(user: str | int, secret: str | None = None) -> str:
    """A token that tells the server who a user is. Send the user to the page with `#visitor=TOKEN` after its address.

    Args:
        user: your own id for the user. A number counts as its digits.
        secret: the server's secret. By default the environment's `COLDSTART_SECRET`.
    """
    tokens = tokens_for(secret)
    if tokens is None:
        raise InputError(f"a token needs the server's secret: give it, or set {SECRET_VARIABLE}")
    return tokens.token_of(Visitor(random_id(), checked_user(user)))
