service Jobs {
  /** Stores the article at url. Returns the job's id, which becomes the row's key. */
  string fetch(1: required string url)

  bool notify(1: required i64 userId)
}
