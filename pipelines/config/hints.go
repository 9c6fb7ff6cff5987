package config

// Advise implements [schema.Adviser].
func (*Step) Advise(key string) string {
	if key == "when" || key == "if" {
		return "a step has no condition of its own; put it in a switch: [{when: …, steps: […]}]"
	}
	return ""
}

// Advise implements [schema.Adviser]. A word in this place is mostly meant as a topic or a path.
func (*DeadLetter) Advise(string) string {
	return "write a whole sink, such as {kafka: {topic: failed}}, {file: {path: failed.jsonl}} or {discard: {}}"
}

// Advise hides that of [DeadLetter], whose examples are for dead letters.
func (*Sink) Advise(string) string { return "" }

const recordAdvice = "a record's content goes under value, as in {value: {id: 1}}"

// Advise implements [schema.Adviser].
func (*Input) Advise(string) string { return recordAdvice }

// Advise implements [schema.Adviser].
func (*Expected) Advise(string) string { return recordAdvice }
