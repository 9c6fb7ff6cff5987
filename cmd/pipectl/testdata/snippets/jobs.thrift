// The file that the YAML in the manual and the reference names.
struct Ticket { 1: string id, 2: i64 userId }

service Jobs {
  string fetch(1: required string url)
  bool notify(1: required i64 userId)
}

service Tickets {
  Ticket open(1: required i64 userId)
}
