"""`Words`: all that the page says, from `page/words.toml` and the operator's own file of that form."""

import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError

DEFAULT_FILE = Path(__file__).with_name("page") / "words.toml"
MAX_FILE_BYTES = 1_000_000
PLURAL_FORMS = ("zero", "one", "two", "few", "many", "other")  # those of Unicode's CLDR, which browsers know

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-([a-z]{2}|[0-9]{3}))?", re.IGNORECASE | re.ASCII)

Forms = dict[str, str]  # an entry's texts by number or plural form. A single text stands under "other"


class Words:
    """The English words, with those of the file at `path` in their place. A nested entry's key has dots."""

    def __init__(self, path: PathLike | None = None) -> None:
        self._english = dict(_entries(_read(DEFAULT_FILE)))
        self._forms = {key: _as_forms(entry) for key, entry in self._english.items()}
        if path is not None:
            try:
                for key, entry in _entries(_read(Path(path)), self._english):
                    self._forms[key] = self._checked(key, entry)
                self._check_language()
            except InputError as error:
                raise InputError(f"{path}: {error}") from None

    def say(self, key: str, **values: str) -> str:
        """An entry's text, with its placeholders filled in."""
        return _PLACEHOLDER.sub(lambda placeholder: values[placeholder[1]], self._forms[key]["other"])

    def for_page(self) -> dict[str, Any]:
        """The entries, nested as in the file. One that takes values is its `Forms`, and any other is its text."""
        nested: dict[str, Any] = {}
        for key, forms in self._forms.items():
            *parents, name = key.split(".")
            table = nested
            for parent in parents:
                table = table.setdefault(parent, {})
            table[name] = forms if self._placeholders(key) else forms["other"]
        return nested

    def _placeholders(self, key: str) -> set[str]:
        return {name for text in _as_forms(self._english[key]).values() for name in _PLACEHOLDER.findall(text)}

    def _checked(self, key: str, entry: Any) -> Forms:
        if key not in self._english:
            close = difflib.get_close_matches(key, self._english, 1)
            hint = f"Did you mean {close[0]}?" if close else "`coldstart words` prints all that there are."
            raise InputError(f"the page has no words called {key!r}. {hint}")
        allowed = self._placeholders(key)
        if isinstance(entry, dict) and "count" in allowed:
            _check_plural_forms(key, entry)
        elif not isinstance(entry, str):
            raise InputError(f"{key} must be one text in quotes")
        forms = _as_forms(entry)
        for text in forms.values():
            if not isinstance(text, str) or not text.strip():
                raise InputError(f"{key} needs a text in quotes. Leave the entry out to keep the English one")
            rest = _PLACEHOLDER.sub(lambda placeholder: "" if placeholder[1] in allowed else placeholder[0], text)
            if "{" in rest or "}" in rest:
                takes = " and ".join(f"{{{name}}}" for name in sorted(allowed)) or "none"
                raise InputError(f"{key} has a wrong placeholder in {text!r}: it takes {takes}")
        return forms

    def _check_language(self) -> None:
        if not _LANGUAGE.fullmatch(self.say("lang")):
            raise InputError(f'lang must be a language\'s code, such as "de" or "pt-BR", not {self.say("lang")!r}')
        if self.say("dir") not in ("ltr", "rtl"):
            raise InputError(f'dir must be "ltr" or "rtl", not {self.say("dir")!r}')


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"a file of words holds at most {MAX_FILE_BYTES:,} bytes")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError("it is not UTF-8: save it in that encoding") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{error}. It must be TOML, like the file that `coldstart words` prints") from error


def _entries(table: Mapping[str, Any], known: Mapping[str, Any] = {}, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each entry with its dotted key. A table is one entry if it has plural forms, or if its key is `known`."""
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, dict) and "other" not in value and key not in known:
            yield from _entries(value, known, f"{key}.")
        else:
            yield key, value


def _as_forms(entry: Any) -> Forms:
    return entry if isinstance(entry, dict) else {"other": entry}


def _check_plural_forms(key: str, forms: Mapping[str, Any]) -> None:
    for form in forms:
        if form not in PLURAL_FORMS and not form.isdecimal():
            raise InputError(f"{key} has the form {form!r}, but takes a number or one of {', '.join(PLURAL_FORMS)}")
    if "other" not in forms:
        raise InputError(f"{key} needs the form `other`, for every number that has no form of its own")
