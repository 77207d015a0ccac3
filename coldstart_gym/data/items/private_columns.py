"""Which columns of an item file stay out of a model. A shop's export has its costs and suppliers beside its titles."""

import re
from collections.abc import Collection, Mapping, Sequence

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.tables.columns import header_key, header_words

# Words of a header, in the singular, that make it the business's own affair.
_PRIVATE_WORDS = {
    *("cost", "cogs", "costprice", "unitcost", "margin", "markup", "profit", "commission", "royalty", "wholesale"),
    *("supplier", "wholesaler", "distributor", "contract", "revenue", "turnover", "sold"),
    *("internal", "private", "confidential", "secret", "password", "staff", "email", "contact", "iban"),
}
# Whole headers that do, though their words are harmless in others, such as "tasting notes".
_PRIVATE_HEADERS = re.compile(
    r"(note|comment|remark|memo)s?|(purchase|purchasing|buy|buying|trade|vendor|dealer)price|(net|gross|total)?sales"
    r"|(created|updated|modified)by|(vendor|owner)?(tele)?phone(number)?"
)
_EMAIL_ADDRESS = re.compile(r"[^@/\s]{1,64}@(?!\dx\.)[\w.-]{1,250}\.[a-zA-Z]{2,}")  # but not a picture, mug@2x.png


def columns_to_keep(columns: Mapping[str, Sequence[str]], wanted: Collection[str] | None) -> list[str]:
    """The headers of the `wanted` columns or, by default, of those that do not look private.

    `wanted` may also be one text, with commas between the headers.
    """
    if wanted is None:
        return [header for header, cells in columns.items() if not _looks_private(header, cells)]
    if isinstance(wanted, str):
        wanted = wanted.split(",") if wanted else []
    keys = {header_key(header) for header in columns}
    for name in wanted:
        if header_key(name) not in keys:
            listed = ", ".join(repr(header[:40]) for header in list(columns)[:20]) or "none"
            raise InputError(f"the item file has no attribute {name.strip()!r}; beside ids and titles it has {listed}")
    wanted_keys = {header_key(name) for name in wanted}
    return [header for header in columns if header_key(header) in wanted_keys]


def _looks_private(header: str, cells: Sequence[str]) -> bool:
    words = {word.removesuffix("s") for word in header_words(header)} | set(header_words(header))
    if words & _PRIVATE_WORDS or _PRIVATE_HEADERS.fullmatch(header_key(header)):
        return True
    return any("@" in cell and _EMAIL_ADDRESS.fullmatch(cell) for cell in cells)
