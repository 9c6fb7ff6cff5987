typedef i64 Id
enum Size { SMALL = 1, LARGE }

service Base {
  bool ping()
}
