"""The usual headers of the columns in ratings, items and users files, likeliest first."""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _with_ids(nouns: str) -> tuple[str, ...]:
    return tuple(noun + end for end in ("id", "no", "number", "") for noun in nouns.split())


USER = (
    *_with_ids("user customer reviewer member visitor client account shopper buyer reader profile"),
    *_names("uid custid username customeremail email userpseudoid emailaddress"),
    *_with_ids("person respondent participant rater"),
)
# Ids of a browser or device, which analytics tools write beside the id of a user who has signed in.
VISITOR = _names("userpseudoid anonymousid visitorid")
_USUAL_ITEM = (
    *_with_ids("item movie book product article clickarticle film joke song track game anime business"),
    *_names("sku lineitemsku asin isbn stockcode productcode itemcode iid parentasin productsku variantsku"),
    *_names("artikelnummer ugs listingid variantid spotifytrackuri trackuri"),
)
_RARER_ITEM = _with_ids("artist album video recipe course content")
ITEM = (*_USUAL_ITEM, *_RARER_ITEM)
# Headers that can stand for an item where a table has no ids.
ITEM_NAME = _names(
    """title itemname productname itemtitle producttitle movietitle booktitle lineitemname trackname tracktitle songname
    songtitle mastermetadatatrackname"""
)
TITLE = (*ITEM_NAME, *_names("name description productdescription itemdescription label"))
# In a file with a row for each item, a bare `id` or `name` is the item's.
ITEM_FILE_ID = (
    *_USUAL_ITEM,
    "id",
    *_RARER_ITEM,
    *_names("handle urlhandle entityid isbn13 gtin ean upc barcode variantbarcode itemgroupid"),
    *ITEM_NAME,
)
ITEM_FILE_TITLE = (
    *ITEM_NAME,
    *_names("name posttitle titel titre título titulo titolo nom nombre nome naam produktname artikelname bezeichnung"),
    *TITLE,
)
RATING = _names(
    """rating ratings userrating bookrating ratingvalue starrating stars reviewscore score overall
    liked like thumbs thumb thumbsup isliked recommended isrecommended votedup"""
)
TIME = _names(
    """timestamp time datetime date ratedat createdat clicktimestamp eventtime orderdate invoicedate purchasedate
    reviewdate unixreviewtime eventtimestamp eventdate playedat ts"""
)
ORDER = (*_with_ids("order invoice transaction"), "ordername")

# Columns that say yes or no to a choice, and those that count it.
FLAG = _names("purchased ispurchased purchase bought ordered converted chosen clicked isclicked isclick click watched")
QUANTITY = _names(
    """netquantity quantity qty lineitemquantity itemquantity quantityordered orderquantity units itemspurchased
    purchases purchasecount clicks plays playcount listens listencount playtime views viewcount count"""
)
# Columns of money, in which a negative number is a refund.
AMOUNT = _names("amount total linetotal netsales sales revenue price unitprice")
# Columns that say what the user did, and what became of an order.
EVENT = _names(
    """eventtype eventname event action actiontype behavior behaviour behaviortype behaviourtype interactiontype
    interaction transactiontype txntype activity activitytype swipe"""
)
STATUS = _names("orderstatus financialstatus paymentstatus orderstate status")

# Beside one of these, a title may be a review's and not an item's.
REVIEW_TEXT = _names("body review reviewbody reviewtext text content comment")
# A header with one of these in it may be a rating under another name.
RATING_WORDS = _names("rating stars score")
# A header with one of these in it is never a rating.
OTHER_WORDS = _names("quantity qty price amount count total cost units session tax shipping discount")
# A header with one of these as a word describes the buyer, the item or the occasion, whatever numbers stand under it.
CIRCUMSTANCE_WORDS = _names(
    """gift member membership loyalty subscriber prime premium vip returning first guest gender sex age married
    children mobile online device channel promo promotion coupon voucher express wrap weekend weekday holiday hour day
    dow week month quarter year season store branch region zone aisle department category size weight latitude
    longitude lat lon lng temperature profit margin"""
)
