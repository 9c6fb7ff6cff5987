from base.ttypes import Size
from connect import connect
from shop import Store
from shop.ttypes import Order, Payment
from thrift.Thrift import TApplicationException

client = connect(Store)
order = Order(
    id=9007199254740993,
    note='né "x"',
    photo=b"\x00\xff",
    size=Size.LARGE,
    weights=[0.5, float("inf")],
    shelves={-4},
    gifts={7: "tea"},
    payment=Payment(card=-1),
    paid=True,
)
receipt = client.place(order)
assert receipt.order == order, receipt
print(receipt.job)

for call in (client.secret, client.count):
    try:
        call()
    except TApplicationException as e:
        print(e.type, e.message)

client.hint("one way")
client.clear()
assert client.ping() is True
print(client.cancel(5))
