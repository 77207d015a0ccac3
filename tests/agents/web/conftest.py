from contextlib import ExitStack
from dataclasses import replace

import pytest

from coldstart_gym import fit
from coldstart_gym.data.datasets.made_up_films import made_up_films

MARKUP = '<img src=x onerror="document.title=1"> & <b>Sons</b>'


@pytest.fixture(scope="session")
def films():
    """A model of 160 made-up films. Film 1 has markup for a title, and films 1 to 3 have addresses of pictures."""
    ratings, items = made_up_films(160, 600)
    images = ["javascript:alert(1)", "page/icon.svg", "page/missing.png"] + [""] * 157
    return fit(ratings, 2, items=replace(items, titles=[MARKUP, *items.titles[1:]], images=images))


@pytest.fixture(scope="session")
def films_file(films, tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "films.npz"
    films.save(path)
    return path


def client_of(model, **options):
    """The imports stand here so that, without the `serve` extra, the tests are skipped one by one."""
    from fastapi.testclient import TestClient

    from coldstart_gym.agents.serving.web import create_app

    class Api(TestClient):
        def call(self, route, **body):
            response = self.post(f"/v1/{route}", json=body)
            assert response.status_code == 200, response.text
            return response.json()

        def rate(self, reply, answer, **view):
            """Answer the question in a reply."""
            question = reply["questions"][0]
            given = {"item": question["id"], "versus": question.get("versus", {}).get("id"), "answer": answer}
            return self.call("answer", state=reply["state"], answers=[given], **view)

    return Api(create_app(model, **options))


@pytest.fixture
def serve():
    """Makes a client of a new application, which is shut down after the test."""
    with ExitStack() as stack:
        yield lambda model, **options: stack.enter_context(client_of(model, **options))


@pytest.fixture(scope="session")
def api(films):
    with client_of(films) as client:
        yield client
