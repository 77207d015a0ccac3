"""Which columns of an item file are known to be public. A shop's export has its costs and suppliers beside its titles.

No list of private headers could be complete, so a header is public only if each of its words is a known one.
"""

import re
from collections.abc import Collection, Sequence

from coldstart_gym.data.items.headers import english_key, english_words


def _words(text: str) -> set[str]:
    return set(text.split())


# What any shop or library prints beside an item, in the singular.
_PUBLIC_WORDS = _words(
    """title subtitle description summary overview plot synopsis abstract text body tagline headline feature detail
    genre category categories subcategory subgenre department aisle section collection type kind class tag keyword label
    topic subject theme mood style cuisine series franchise season episode volume edition occasion shelves bookshelves
    author writer artist composer narrator director creator actor cast crew performer developer instructor brand
    manufacturer vendor store publisher studio network channel album platform journal venue companies company
    year decade release released published aired premiered language lang country countries region city origin format
    binding rating certificate certification runtime duration length width height depth weight gram page color size
    material fabric pattern fit shape gender age audience condition level difficulty ingredient flavor flavour diet
    grape variety sport tempo energy danceability acousticness instrumentalness valence loudness explicit adult
    instock available availability"""
)
# These say nothing alone, and nothing private beside a public word.
_HARMLESS_WORDS = _words(
    """item product movie film book track song game article variant main primary secondary sub top original publication
    production spoken popular name code id date group family path tree average avg mean user imdb is of in the to
    belongs short long full html seo google shopping content target additional first num number video unit
    minute min ms cm mm g kg lb lbs oz"""
)
# A price is public only if it is the one that customers pay.
_PRICE_WORDS = {"price", "msrp", "rrp", "mrp"}
_KINDS_OF_PRICE = _words(
    """item product variant unit list retail regular sale selling special discount discounted current original final
    actual compare at in of inc incl including vat tax ttc brutto
    usd eur gbp cad aud nzd chf jpy cny inr brl mxn sek nok dkk pln"""
)
_PUBLIC_HEADERS = _words(
    """tastingnotes unitprice listprice saleprice retailprice releasedate releaseyear publicationdate dateofpublication
    seriesposition seriesindex seriesorder positioninseries booknumber"""
)
# Tallies serve as filters, so a model stores them. A server shows them only if it is told to.
_TALLY_WORDS = _words("count review vote score star popularity member stock inventory quantity work")
# So does the day on which an item came into the shop, which tells a new item from one that never sold.
_LISTING_WORDS = _words("date created creation added listed listing launch launched published released")
_BESIDE_A_LISTING_WORD = _words("at on of first time year product item post utc gmt")

# These keep out even a column that its cells would let in, such as a list of labels.
_PRIVATE_WORDS = _words(
    """cost cogs margin markup profit commission royalty wholesale supplier wholesaler distributor factory warehouse
    contract revenue turnover sales sold order internal private confidential secret password staff email contact phone
    iban note comment remark memo buy buyer purchase customer owner price attribute meta"""
)
_EMAIL_ADDRESS = re.compile(r"[^@/\s]{1,64}@(?!\dx\.)[\w.-]{1,250}\.[a-zA-Z]{2,}")  # but not a picture, mug@2x.png


def is_public(header: str) -> bool:
    """Whether a header is one of those that a shop shows to its customers."""
    words = english_words(header)
    if english_key(header) in _PUBLIC_HEADERS | _PUBLIC_WORDS:
        return True
    if not _PRICE_WORDS.isdisjoint(words):
        return set(words) <= _PRICE_WORDS | _KINDS_OF_PRICE
    return _is_made_of(words, _PUBLIC_WORDS)


def is_tally(header: str) -> bool:
    """Tell a header such as `ratings_count` or `stock`."""
    return _is_made_of(english_words(header), _PUBLIC_WORDS | _TALLY_WORDS) and not is_public(header)


def is_listing_date(header: str) -> bool:
    """Tell a header such as `created_at` or `Date Added`."""
    words = set(english_words(header)) - _BESIDE_A_LISTING_WORD
    return bool(words) and words <= _LISTING_WORDS


def has_private_word(header: str) -> bool:
    """Tell a header such as `Supplier` or `Notes`."""
    return any(_is_among(word, _PRIVATE_WORDS) for word in english_words(header))


def holds_email_addresses(cells: Sequence[str]) -> bool:
    """Such a column stays out of a model, whatever its header."""
    return any("@" in cell and _EMAIL_ADDRESS.fullmatch(cell) for cell in cells)


def _is_made_of(words: Sequence[str], known: Collection[str]) -> bool:
    telling = [word for word in words if not _is_among(word, _HARMLESS_WORDS)]
    return bool(telling) and all(_is_among(word, known) for word in telling)


def _is_among(word: str, singulars: Collection[str]) -> bool:
    return word in singulars or word.removesuffix("s") in singulars
