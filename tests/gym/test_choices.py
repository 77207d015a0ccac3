"""Purchase and event exports: only the rows that are choices count."""

import pandas as pd
import pytest

from coldstart_gym import InputError
from coldstart_gym.data.ratings import read_ratings


def chosen_pairs(source, **options):
    ratings = read_ratings(source, **options)
    assert ratings.chosen and (ratings.matrix.data == 1).all()
    stored = ratings.matrix.tocoo()
    return {
        f"{user}{item}" for user, item in zip(ratings.user_ids[stored.row], ratings.item_ids[stored.col], strict=True)
    }


SHOPIFY = """Name,Email,Financial Status,Fulfillment Status,Shipping,Lineitem quantity,\
Lineitem name,Lineitem sku,Cancelled at
#1001,1,paid,fulfilled,4.5,1,Mug,a,
#1002,1,refunded,fulfilled,0,1,Lamp,x,
#1002,1,,,,2,Rug,y,
#1003,2,paid,unfulfilled,5,1,Lamp,x,2024-01-31 12:00:00 -0500
#1003,2,,,,1,Cup,b,
#1004,2,partially_refunded,fulfilled,3,1,Mug,a,
#1004,2,,,,1,Cup,b,
"""
# In each, user 1 chose a, and user 2 chose a and b. Nobody kept x.
EXPORTS = {
    "negative quantities": "user,sku,qty\n1,a,3\n1,a,-1\n1,x,1\n1,x,-1\n2,a,1\n2,b,\n2,x,-2\n",
    "a spreadsheet's negatives": 'user,sku,qty\n1,a,"1,200"\n1,a,(2)\n1,x,1\n1,x,-1E+00\n2,a,1\n2,b,1\n',
    "refunded amounts": "user,sku,amount\n1,a,$4.50\n1,x,$3.00\n1,x,-$3.00\n2,a,0\n2,b,$1\n",
    "a quantity returned": "user,sku,quantity,returned_qty\n1,a,2,1\n1,x,2,2\n2,a,1,\n2,b,1,0\n",
    "units": "user,sku,units_sold\n1,a,2\n1,x,1\n1,x,-1\n2,a,1\n2,b,1\n",
    "a refund's row": "user,sku,quantity,amount\n1,a,2,9\n1,x,1,5\n1,x,1,-5\n2,a,1,4\n2,b,1,3\n2,x,1,5\n2,x,-1,-5\n",
    "a ledger's debits": "user,sku,quantity,amount\n1,a,2,-9\n2,a,1,-4\n2,b,1,-3\n",
    "Magento": "user,sku,qty_ordered,qty_refunded,qty_canceled\n1,a,2,1,0\n1,x,1,1,0\n2,a,1,0,0\n2,b,1,,\n2,x,2,0,2\n",
    "a refunded amount": "user,sku,price,refund_amount\n1,a,3,0.00\n1,x,3,3.00\n2,a,3,\n2,b,1,0\n",
    "a return's id": "user,sku,return_id\n1,a,\n1,x,R7\n2,a,\n2,b,\n",
    "a longer status": "user,sku,parcel\n1,a,Delivered\n1,x,Returned to seller\n2,a,Delivered\n2,b,Shipped\n",
    "gifts": "user,sku,is_gift\n1,a,0\n2,a,1\n2,b,0\n",
    "weekdays and profits": "user,sku,weekday,profit\n1,a,3,-2\n2,a,4,10\n2,b,5,12\n",
    "0 and 1": "user,item,purchased\n1,a,1\n1,x,0\n2,a,1\n2,a,0\n2,b,1\n",
    "1 and blank": "user,item,clicked\n1,a,1\n1,x,\n2,a,1\n2,b,1\n",
    "true and false": "user,item,bought\n1,a,True\n1,x,False\n2,a,TRUE\n2,b,true\n",
    "counts of 0": "user,artist_id,plays\n1,a,900\n1,x,0\n2,a,1\n2,b,35\n",
    "statuses": "user,sku,status\n1,a,Delivered\n1,x,Cancelled by customer\n2,a,paid\n2,b,\n2,x,payment_failed\n",
    "a returned order": "user,sku,status\n1,a,shipped\n1,x,shipped\n1,x,returned\n2,a,shipped\n2,b,shipped\n",
    "ordered again": "order_id,user,sku,status\n7,1,a,canceled\n8,1,a,paid\n9,2,a,paid\n9,2,b,paid\n6,2,x,void\n",
    "a column of returns": "user,sku,is_returned\n1,a,0\n1,x,1\n2,a,no\n2,b,\n2,x,yes\n",
    "dates of returns": "user,sku,returned_at\n1,a,\n1,x,2024-01-31\n2,a,\n2,b,NULL\n",
    "an unusual header": "user,sku,kind\n1,a,Sale\n1,x,Sale\n1,x,Return\n2,a,Sale\n2,b,Sale\n",
    "a credit note": "user,sku,order_type\n1,a,Sale\n1,x,Sale\n1,x,Credit\n2,a,Sale\n2,b,Sale\n2,x,Credit\n",
    "a late credit note": "user,sku,Doc Type\n" + "1,a,Web\n" * 1000 + "1,x,Web\n1,x,Credit Memo\n2,a,Web\n2,b,Till\n",
    "a type beside a status": "user,sku,status,type\n1,a,paid,Sale\n1,x,paid,Sales Return\n2,a,paid,Sale\n2,b,paid,\n",
    "a credit note's number": "user,sku,credit_note_number\n1,a,\n1,x,CN7\n2,a,\n2,b,\n",
    "paid on credit": "user,sku,payment_type,sale_type\n1,a,Credit,Credit\n2,a,Credit,Cash\n2,b,Credit,Credit card\n",
    "returning customers": "user,sku,customer_type\n1,a,New\n2,a,Return\n2,b,Return\n",
    "Shopify": SHOPIFY,
    "GA4": "event_name,user_pseudo_id,item_id,quantity\nsession_start,1,,\nview_item,1,x,\npurchase,1,a,1\n"
    "remove_from_cart,2,a,1\npurchase,2,a,1\npurchase,2,b,2\npurchase,2,x,1\nrefund,2,x,1\n",
    "RetailRocket": "timestamp,visitorid,event,itemid,transactionid\n1,1,view,x,\n2,1,transaction,a,7\n"
    "3,2,addtocart,x,\n4,2,transaction,a,8\n4,2,transaction,b,8\n",
    "no purchases": "user,item,action\n1,a,view\n1,x,view\n1,x,dislike\n2,a,like\n2,b,click\n2,x,impression\n",
    "no header": "1,a,buy\n1,x,pv\n2,a,buy\n2,b,buy\n",
    "Taobao": "1,a,252,buy,1511544070\n1,x,253,pv,1511544071\n2,a,252,buy,1511544072\n2,b,7,buy,1511544073\n",
    "another name": "user,sku,Qty in Stock,Qty Sold\n1,a,0,1\n1,x,5,1\n1,x,5,-1\n2,a,0,1\n2,b,9,1\n",
    "a flag and a quantity": "user,sku,purchased,qty\n1,a,1,1\n1,x,1,1\n1,x,1,-1\n2,a,1,1\n2,b,1,2\n2,x,0,1\n",
    "an indented comment": "user,sku\n1,a\n  # end of part one, more below\n2,a\n2,b\n",
    "a comment": "user,sku\n1,a\n#end of part one, more below\n2,a\n2,b\n",
}


@pytest.mark.parametrize("chosen", [False, True])
@pytest.mark.parametrize("export", EXPORTS)
def test_only_choices_count(saved, export, chosen):
    assert chosen_pairs(saved(EXPORTS[export]), chosen=chosen) == {"1a", "2a", "2b"}


def test_ids_that_start_with_a_hash_are_no_comments(saved):
    assert chosen_pairs(saved("user,sku\n#07f,a\n#a3c,a\n#19b,b\n")) == {"#07fa", "#a3ca", "#19bb"}


def test_what_is_left_out_is_said(saved):
    notes = read_ratings(saved(EXPORTS["negative quantities"])).notes
    assert "3 row(s) are returns or cancellations: netted against purchases, which undoes 1 choice(s)" in notes
    notes = read_ratings(saved(EXPORTS["RetailRocket"])).notes
    assert "'event': counted 'transaction' (3); left out 'addtocart' (1), 'view' (1); --events picks the kinds" in notes


def test_the_user_picks_among_the_events(saved):
    path = saved(EXPORTS["RetailRocket"])
    assert chosen_pairs(path, events="View,addtocart") == {"1x", "2x"}
    assert chosen_pairs(path, events=["all"]) == {"1a", "1x", "2a", "2b", "2x"}
    with pytest.raises(InputError, match=r"has no 'buy'; .*'transaction' \(3\)"):
        read_ratings(path, events=["buy"])


@pytest.mark.parametrize("header", ["event", "status", "Art"])
def test_an_unknown_kind_is_asked_about(saved, header):
    path = saved(f"user,item,{header}\n1,a,Kauf\n1,x,Storno\n2,x,refund\n")
    with pytest.raises(InputError, match=r"may or may not be a choice.*--events"):
        read_ratings(path)
    assert chosen_pairs(path, events="Kauf") == {"1a"}


def test_an_unknown_column_of_zeros_and_ones_is_asked_about(saved):
    path = saved("user,item,gekauft\n1,a,1\n1,x,0\n2,b,1\n")
    with pytest.raises(InputError, match=r"--quantity 'gekauft'.*--events all"):
        read_ratings(path, chosen=True)
    assert chosen_pairs(path, quantity="gekauft") == {"1a", "2b"}
    assert chosen_pairs(path, chosen=True, events="all") == {"1a", "1x", "2b"}


@pytest.mark.parametrize("no", ["0", "-1"])
@pytest.mark.parametrize("header", ["user,item,liked\n", ""])
def test_a_dislike_is_no_choice(saved, header, no):
    assert chosen_pairs(saved(f"{header}1,7,1\n1,9,{no}\n2,8,1\n"), chosen=True) == {"17", "28"}


def test_returns_are_netted_when_ratings_are_read_as_choices(saved):
    assert chosen_pairs(saved("user,item,qty,rating\n1,a,1,4\n2,x,1,2\n2,x,-1,\n"), chosen=True) == {"1a"}


def test_unnamed_quantities_with_returns_are_asked_about(saved):
    path = saved("user,item,Land,Menge\n1,a,DE,20\n1,x,DE,30\n1,x,DE,-30\n")
    with pytest.raises(InputError, match="--quantity 'Menge'"):
        read_ratings(path)
    assert chosen_pairs(path, quantity="Menge") == {"1a"}


def test_ratings_as_choices_are_all_of_them_or_the_liked_ones(saved):
    path = saved("user,item,rating\n1,a,5\n1,x,1\n2,b,\n")
    assert chosen_pairs(path, chosen=True) == {"1a", "1x", "2b"}
    assert chosen_pairs(path, chosen=True, liked=4) == {"1a"}


def test_a_bad_quantity_and_a_table_without_choices_are_refused(saved):
    for error in "#REF!", "#DIV/0!":
        with pytest.raises(InputError, match=f"'{error}' in 'qty' is not a number"):
            read_ratings(saved(f"user,sku,qty\n1,a,1\n1,a,{error}\n"))
    with pytest.raises(InputError, match=r"no row of .* is a choice"):
        read_ratings(saved("user,sku,qty\n1,a,1\n1,a,-1\n"))


def test_items_are_excluded_by_a_list_or_a_file(saved):
    frame = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "POST", "POST"]})
    for excluded in ["POST", "absent"], saved("POST\n", "codes.txt"):
        assert chosen_pairs(frame, exclude_items=excluded) == {"1a"}
    assert read_ratings(frame, exclude_items=["POST"]).users == 1


def test_an_export_brings_its_commonest_descriptions_as_titles(saved):
    rows = "".join(f"{user},a,Mug\n{user},b,Cup\n" for user in range(5))
    assert read_ratings(saved("user,sku,description\n9,a,damaged\n" + rows)).titles == {"a": "Mug", "b": "Cup"}
    remarks = "".join(f"{user},a,Gift for number {user}\n" for user in range(5))
    assert read_ratings(saved("user,sku,description\n" + remarks)).titles is None


def test_the_retail_export(shared_data):
    ratings = read_ratings(shared_data / "retail/transactions.csv.gz")
    assert ratings.matrix.nnz == 265_220  # pairs whose quantities sum to more than 0, by SQL
    assert ratings.titles["85123A"] == "WHITE HANGING HEART T-LIGHT HOLDER"


def test_loans_that_all_come_back_are_asked_about(tmp_path):
    path = tmp_path / "loans.csv"
    path.write_text("member,book,return_date\n" + "".join(f"{n},a,2024-01-31\n" for n in range(9)) + "9,b,\n")
    with pytest.raises(InputError, match=r"90% .*--events all"):
        read_ratings(path)
    assert len(chosen_pairs(path, events=["all"])) == 10


@pytest.mark.parametrize("header", ["bought_online", "store_rating"])
def test_a_word_for_the_occasion_does_not_hide_a_column_that_matters(header):
    with pytest.raises(InputError, match=header):
        read_ratings(pd.DataFrame({"user": [1, 1, 2], "item": list("axa"), header: [1, 0, 1]}))


@pytest.mark.parametrize("footer", ["Total,17,12\n", "TOTAL:,3,12\n,,\nAverage,3,4\n", "Grand Total,,12\n"])
@pytest.mark.parametrize("header", ["user,item,rating", "user,item,qty", "item,user,rating"])
def test_a_row_of_totals_is_no_user_and_no_item(saved, header, footer):
    ratings = read_ratings(saved(f"{header}\n1,1,4\n1,2,3\n2,1,5\n{footer}"))
    assert (list(ratings.user_ids), list(ratings.item_ids), ratings.matrix.nnz) == (["1", "2"], ["1", "2"], 3)


def test_a_user_or_an_item_may_be_called_total(saved):
    assert chosen_pairs(saved("user,item\n1,a\nsum,a\nsum,b\n")) == {"1a", "suma", "sumb"}
    assert chosen_pairs(saved("user,item\n1,a\n2,Total\n")) == {"1a", "2Total"}
