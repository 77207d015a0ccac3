"""What of a requested address counts as a page."""

import re

_ADDRESS = re.compile(r"/|[a-z][a-z0-9+.-]*://|[^\s?#;]*([?#;]\S*=|[./]\w*\?\S)", re.IGNORECASE)
_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")
# A bare semicolon belongs to the name; `;jsessionid=...` does not.
_PARAMETERS = re.compile(r"([?#]|;[\w-]+=).*", re.DOTALL)
_ASSET = re.compile(
    r"(\.(css|m?js|map|json|webmanifest|gif|jpe?g|png|svg|ico|bmp|webp|avif|tiff?|xbm"
    r"|woff2?|ttf|otf|eot|mp[34g]|mpeg|webm|ogg|wav|avi|mov|swf|wasm)"
    r"|/robots\.txt|/sitemap[\w-]*\.xml)$",
    re.IGNORECASE,
)


def page_name(text: str) -> str:
    """An address without its password, parameters, query and fragment; any other id as typed."""
    text = text.strip()
    if not _ADDRESS.match(text):
        return text
    return _CREDENTIALS.sub("", _PARAMETERS.sub("", text), count=1) or "/"


def is_asset(page: str) -> bool:
    """Whether this is a style sheet, script, image, font or other part of a page."""
    return (page.startswith("/") or "://" in page) and _ASSET.search(page) is not None
