"""The onboarding page and its JSON API, as an ASGI application. It needs the extra `serve`."""

from coldstart_gym._util.errors import require

for _module in ("fastapi", "itsdangerous", "prometheus_client"):
    require(_module, "serve")

from coldstart_gym.agents.serving.web.app import create_app  # noqa: E402
from coldstart_gym.agents.serving.web.tokens import visitor_token  # noqa: E402

__all__ = ["create_app", "visitor_token"]
