"""The usual headers of the columns in ratings, items and users files, likeliest first."""

_USERS = "user customer reviewer member visitor client account shopper buyer reader profile"
_ITEMS = "item movie book product article clickarticle film joke song track game anime business"


def _with_ids(nouns: str) -> tuple[str, ...]:
    return tuple(noun + end for end in ("id", "no", "number", "") for noun in nouns.split())


USER = (*_with_ids(_USERS), "uid", "custid", "username", "customeremail", "email")
ITEM = (
    *_with_ids(_ITEMS),
    *("sku", "lineitemsku", "asin", "isbn", "stockcode", "productcode", "itemcode", "iid"),
)
# Headers that can stand for an item where a table has no ids.
ITEM_NAME = ("title", "itemname", "productname", "itemtitle", "producttitle", "movietitle", "booktitle", "lineitemname")
TITLE = (*ITEM_NAME, "name", "description", "label")
RATING = (
    *("rating", "ratings", "userrating", "bookrating", "ratingvalue", "starrating", "stars"),
    *("reviewscore", "score", "overall", "liked", "like"),
)
TIME = (
    *("timestamp", "time", "datetime", "date", "ratedat", "createdat", "clicktimestamp", "eventtime"),
    *("orderdate", "invoicedate", "purchasedate", "reviewdate", "unixreviewtime"),
)

# Beside one of these, a title may be a review's and not an item's.
REVIEW_TEXT = ("body", "review", "reviewbody", "reviewtext", "text", "content", "comment")
# A header with one of these in it may be a rating under another name.
RATING_WORDS = ("rating", "stars", "score")
# A header with one of these in it is never a rating.
OTHER_WORDS = ("quantity", "qty", "price", "amount", "count", "total", "cost", "units", "session")
