"""Which parameters of a query name a page, as in `index.php?id=3`, and which only describe a visitor or a visit.

The answer depends on the address alone, so that a page has the same name in every log and in every request.
A parameter is dropped unless a rule here keeps it.
"""

import re
from urllib.parse import parse_qsl, urlencode

# Names are compared in lower case, without `_` and `-`.
_CONTENT = (
    "art|article|blog|book|content|course|doc|document|entry|episode|event|film|game|item|job|listing|movie|news|node"
    "|photo|post|prod|product|question|recipe|story|thread|topic|video"
)
# One of these identifies a page by itself.
_IDENTIFIER = re.compile(rf"id|p|v|title|slug|sku|asin|isbn|(page|cur)id|(id|show)?({_CONTENT})s?(id|no|nr|slug)?")
# These choose a part of the site, within which another parameter may identify the page.
_SECTION = re.compile(
    r"page|paged|action|controller|do|mod|module|option|route|task|view"
    r"|(id)?(board|cat|category|forum|section|tag)(id)?"
)
# Words of any other name that rule it out, whatever its value.
_TRACKING = re.compile(r"^(utm|mc|pk|mtm|hs|ga|gad|ref|aff|src|from|via)|clid|camp|cmp|source|medium|track|click|share")
_SESSION = re.compile(
    r"sess|token|auth|key|secret|pass|pwd|hash|sig|nonce|csrf|code|state|ticket|^(s|cf|otp|pin)(id)?$"
)
_PERSONAL = re.compile(
    r"user|member|customer|client|account|visitor|patient|student|employee|subscri|contact|login|nick|name|mail|phone"
    r"|mobile|addr|zip|birth|card|order|invoice|booking|cart|^(u|uu|gu|c|e)id$|^(u|tel|ssn|dob|age|ip|lat|lon|lng)$"
)
_SEARCH = re.compile(r"search|query|term|^(q|k|kw|text)$")
_DISPLAY = re.compile(
    r"sort|limit|offset|size|print|format|lang|locale|theme|redirect|return|cache|rand|time"
    r"|^(|amp|m|dir|start|next|ts|cb|ver|version)$"
)
_NEVER_KEPT = _TRACKING, _SESSION, _PERSONAL, _SEARCH, _DISPLAY

# In such a part of a site even `id` means a person, or something of theirs.
_PERSONAL_AREA = re.compile(
    r"(?<![a-z])(account|activat(e|ion)|admin|auth|basket|booking|cart|checkout|confirm(ation)?|customer|inbox|invit(e|ation)"
    r"|invoice|log(in|out)|member|message|order|password|patient|payment|profile|receipt|reset|share|sign(in|up)"
    r"|ticket|unsubscribe|user|verif(y|ication))s?(?![a-z])"
)
_SCRIPT = re.compile(r"\.(php\d?|aspx?|jsp|cfm|cgi|pl|do|action)$")
_PLAIN_VALUE = re.compile(r"[^@=?\x00-\x1f]{1,200}")  # not an e-mail address, nor another address with its own query
_SHORT_NUMBER = re.compile(r"[0-9]{1,8}")  # timestamps and telephone numbers are longer
_WORDS = re.compile(r"[a-z]{1,20}([-_][a-z]{1,20}){0,9}")


def naming_query(path: str, query: str) -> str:
    """The parameters of `query` that name a page at `path`, in one order and spelling; empty if none does."""
    path = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", path).lower()
    if _SHORT_NUMBER.fullmatch(query) and _SCRIPT.search(path) and not _PERSONAL_AREA.search(path):
        return query  # as in item.php?7

    sections = {}
    identifiers = {}
    others = {}
    for name, value in parse_qsl(query.replace(";", "&"), errors="backslashreplace"):
        if not _PLAIN_VALUE.fullmatch(value):
            continue
        key = re.sub(r"[-_]", "", name.lower())
        if _SECTION.fullmatch(key):
            sections[name] = value
        elif _IDENTIFIER.fullmatch(key):
            identifiers[name] = value
        elif _may_identify(key, value, path):
            others[name] = value

    if _PERSONAL_AREA.search(path):
        return ""
    kept = sections
    if not any(_PERSONAL_AREA.search(value.lower()) for value in sections.values()):
        kept = sections | (identifiers or others)
    return urlencode(sorted(kept.items()), safe="/:,()", errors="backslashreplace")


def _may_identify(key: str, value: str, path: str) -> bool:
    """Whether a parameter with an unusual name, as in `show.php?rezept=12`, looks like the id of a page."""
    if not re.fullmatch(r"[a-z]{1,20}", key) or any(pattern.search(key) for pattern in _NEVER_KEPT):
        return False
    is_number = _SHORT_NUMBER.fullmatch(value) is not None
    if _SCRIPT.search(path) or key in re.findall(r"[a-z]{3,}", path):
        return is_number or _WORDS.fullmatch(value) is not None
    return is_number and (path in ("", "/") or key.endswith(("id", "nr", "no")))
