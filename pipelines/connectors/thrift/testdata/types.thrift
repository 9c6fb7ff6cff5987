enum Color { RED = 1, GREEN }
struct Point { 1: required i32 x, 2: i32 y = 7 }
union Either { 1: string text, 2: Point point }
struct Chain { 1: optional Chain next }
struct Endless { 1: optional Endless next = {} }
struct Wordy { 1: string text = "a default that is far longer than the one byte of an empty struct" }

service Types {
  void scalars(1: bool b, 2: i8 tiny, 3: i16 small, 4: i32 medium, 5: i64 large, 6: string s, 7: binary data, 8: uuid id)
  void lists(1: list<double> doubles, 2: set<Color> colors, 3: list<list<bool>> flags, 4: list<Either> choices)
  void maps(
    1: map<string, i32> byText, 2: map<i64, string> byNumber, 3: map<Color, bool> byColor,
    4: map<bool, i8> byFlag, 5: map<double, i8> byDouble, 6: map<binary, i8> byBytes, 7: map<Point, list<i8>> byPoint)
  void defaults(1: Point origin = {"x": 0}, 2: map<Color, binary> tags = {Color.GREEN: "hi"}, 3: required double rate = 2)
  void need(1: required string name, 2: list<Point> points, 3: Either choice, 4: map<i8, i8> pairs)
  void deep(1: Chain chain, 2: Endless endless, 3: list<Wordy> wordy)
}
