"""A shop that onboards its new users with coldstart-gym, and then recommends to them with its own recommender.

    python examples/hand_over.py

Open http://127.0.0.1:8000/. The steps are these:

1. The shop mounts the onboarding page at /welcome/, and sends a user of whom it knows nothing there.
2. The page's last button leads to /home, with the interview's state in the address's fragment.
3. A script on /home posts that state to the shop, which turns it into a vector in its own recommender's space.
4. The shop keeps the vector, and from then on ranks for this user as it does for any other.

The shop's recommender is a truncated SVD of made-up purchases, and a cookie stands in for its login. Put your own in
their place. It needs the extra `serve`.
"""

import secrets
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import uvicorn
from fastapi import Body, Cookie, FastAPI, HTTPException
from fastapi.responses import HTMLResponse, RedirectResponse
from scipy.sparse import csr_array
from sklearn.decomposition import TruncatedSVD

from coldstart_gym import InputError, fit_vectors
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.data.datasets.made_up_films import made_up_films

MAX_STATE_CHARACTERS = 500_000  # the onboarding server's own limit

HOME_PAGE = """<!doctype html>
<html lang="en">
<title>Your films</title>
<h1>Your films</h1>
<ol id="films"></ol>
<script type="module">
  // A browser does not send the fragment to the server, so this script does.
  const state = new URLSearchParams(location.hash.slice(1)).get("state");
  if (state) {
    const headers = { "Content-Type": "application/json" };
    const reply = await fetch("/profile", { method: "POST", headers, body: JSON.stringify({ state }) });
    if (reply.ok) history.replaceState(null, "", location.pathname); // after a failure, a reload tries again
  }
  for (const title of await (await fetch("/films")).json()) {
    document.getElementById("films").append(Object.assign(document.createElement("li"), { textContent: title }));
  }
</script>
"""


@dataclass
class Profile:
    """What the shop keeps about a user. `unwanted` holds the rows of the films that they know or have turned down."""

    vector: np.ndarray
    unwanted: set[int]


class Recommender:
    """The shop's own recommender. It knows nothing of interviews."""

    def __init__(self, purchases: csr_array) -> None:
        svd = TruncatedSVD(16, random_state=0)
        self.user_vectors = svd.fit_transform(purchases)
        self.item_vectors = svd.components_.T

    def rank(self, profile: Profile, count: int = 10) -> list[int]:
        """The rows of the best films."""
        best_first = np.argsort(-(self.item_vectors @ profile.vector))
        return [row for row in best_first.tolist() if row not in profile.unwanted][:count]


def create_shop() -> FastAPI:
    """The shop's application, with the onboarding page inside it."""
    ratings, films = made_up_films()
    purchases = csr_array(ratings.matrix >= 4, dtype=np.float32)
    recommender = Recommender(purchases)
    profiles: dict[str, Profile] = {}

    # The onboarding model uses the recommender's vectors, and its rows as ids.
    titles = dict(enumerate(films.titles))
    model = fit_vectors(purchases, recommender.item_vectors, user_vectors=recommender.user_vectors, items=titles)
    agent = make_agent("vector", model, budget=10)
    shop = FastAPI()
    shop.mount("/welcome", create_app(model, brand="Film shop", continue_url="/home"))

    @shop.get("/")
    async def front_door(user: Annotated[str | None, Cookie()] = None) -> RedirectResponse:
        response = RedirectResponse("/home" if user in profiles else "/welcome/")
        response.set_cookie("user", user or secrets.token_urlsafe(), httponly=True)
        return response

    @shop.get("/home", response_class=HTMLResponse)
    async def home() -> str:
        return HOME_PAGE

    @shop.post("/profile")
    async def take_over(
        user: Annotated[str, Cookie()], state: Annotated[str, Body(embed=True, max_length=MAX_STATE_CHARACTERS)]
    ) -> None:
        try:
            interview = Interview.from_json(agent, state)  # it has been through a browser, and is checked here
        except InputError as error:
            raise HTTPException(422, str(error)) from error
        known = [answer.item for answer in interview.answers if answer.is_opinion]
        turned_down = [reaction.item for reaction in interview.reactions if reaction.kind in ("not_for_me", "have_it")]
        profiles[user] = Profile(interview.vector, set(model.catalogue.known(known + turned_down).tolist()))

    @shop.get("/films")
    async def films_for(user: Annotated[str | None, Cookie()] = None) -> list[str]:
        profile = profiles.get(user) or Profile(recommender.user_vectors.mean(axis=0), set())
        return [titles[row] for row in recommender.rank(profile)]

    return shop


if __name__ == "__main__":
    uvicorn.run(create_shop())
