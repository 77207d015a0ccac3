"""The page's files, with the operator's words, colours and logo in them."""

import json
from html import escape
from http import HTTPStatus
from pathlib import Path
from string import Template

from fastapi import FastAPI, HTTPException, Request, Response

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.web.caching import Cacheable
from coldstart_gym.agents.serving.web.words import Words

PAGE_FOLDER = Path(__file__).with_name("page")
MAX_LOGO_BYTES = 5_000_000

_CODE_TYPES = {".css": "text/css", ".js": "text/javascript"}
_PICTURE_TYPES = {
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
    ".gif": "image/gif",
}
_HEADERS = {
    # Only the items' pictures may come from elsewhere, and their hosts are not told which page asked.
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' http: https:; base-uri 'none'; frame-ancestors 'self'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# An SVG file may style itself and embed pictures, but runs no script, even if it is opened as a page.
_PICTURE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page_files(words: Words, theme: str, logo: PathLike | None) -> dict[str, Cacheable]:
    """By name. `theme` is the style sheet with the colours."""
    files = {
        path.name: Cacheable(path.read_bytes(), _CODE_TYPES[path.suffix], _HEADERS)
        for path in PAGE_FOLDER.iterdir()
        if path.suffix in _CODE_TYPES
    }
    files["index.html"] = Cacheable(_index(words).encode(), "text/html", _HEADERS)
    files["theme.css"] = Cacheable(theme.encode(), "text/css", _HEADERS)
    files["icon.svg"] = _picture(PAGE_FOLDER / "icon.svg")
    files["logo"] = files["icon.svg"] if logo is None else _picture(Path(logo))
    return files


def add_page(app: FastAPI, files: dict[str, Cacheable]) -> None:
    """Serve the page at the application's root, and its `files` below page/."""

    @app.api_route("/page/{name}", methods=["GET", "HEAD"], include_in_schema=False)
    async def page_file(name: str, request: Request) -> Response:
        if name not in files:
            raise HTTPException(HTTPStatus.NOT_FOUND)
        return files[name].reply_to(request)

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page(request: Request) -> Response:
        return files["index.html"].reply_to(request)


def _index(words: Words) -> str:
    return Template((PAGE_FOLDER / "index.html").read_text("utf-8")).substitute(
        lang=words.say("lang"),
        dir=words.say("dir"),
        title=escape(words.say("pageTitle", brand=words.say("defaultBrand"))),
        needs_javascript=escape(words.say("needsJavaScript")),
        words=json.dumps(words.for_page()).replace("<", "\\u003c"),  # or a text could close its script element
    )


def _picture(path: Path) -> Cacheable:
    media_type = _PICTURE_TYPES.get(path.suffix.lower())
    if media_type is None or not path.is_file():
        raise InputError(f"logo takes a picture's file ({', '.join(_PICTURE_TYPES)}), and {path} is not one")
    if path.stat().st_size > MAX_LOGO_BYTES:
        raise InputError(f"the logo {path} is past the limit of {MAX_LOGO_BYTES:,} bytes")
    return Cacheable(path.read_bytes(), media_type, _HEADERS | {"Content-Security-Policy": _PICTURE_POLICY})
