include "base.thrift"

namespace php Shop
namespace py shop

union Payment { 1: string voucher, 2: base.Id card }

struct Order {
  1: base.Id id
  2: string note
  3: binary photo
  4: base.Size size
  5: list<double> weights
  6: set<i16> shelves
  7: map<i32, string> gifts
  8: Payment payment
  9: optional i8 priority = 3
  10: bool paid
}

struct Receipt { 1: string job, 2: Order order }

service Store extends base.Base {
  Receipt place(1: Order order)
  string cancel(1: required base.Id id)
  i32 count()
  void clear()
  oneway void hint(1: string text)
  bool secret()
}
