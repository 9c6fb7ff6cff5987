package pipelines

import "slices"

// A Guarantee says how often a record's effects may be seen.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly_once"
	AtLeastOnce Guarantee = "at_least_once"
)

// A TransactionalSink can write in a backend's transaction.
type TransactionalSink interface {
	// ExplainOutsideTransaction says why task's records are not written in the transaction
	// of its backend, or returns "" if they are.
	ExplainOutsideTransaction(task *Task) string
}

// A Delivery is the guarantee that is in force for one sink.
type Delivery struct {
	Sink      *Node
	Guarantee Guarantee
	// Reason is a clause that says what keeps it from being ExactlyOnce, or else is empty.
	Reason string
}

// Deliveries returns one item for each sink, and last one for the dead letters.
// A sink has the weakest guarantee of the tasks that write to it.
func (p *Pipeline) Deliveries() (deliveries []Delivery) {
	for _, sink := range p.Nodes()[len(p.Sources)+len(p.Steps):] {
		delivery := Delivery{Sink: sink, Guarantee: ExactlyOnce}
		for _, task := range p.Tasks {
			if reason := p.explainAtLeastOnce(task, sink); reason != "" && (sink == p.DeadLetter || slices.Contains(task.Sinks, sink)) {
				delivery.Guarantee, delivery.Reason = AtLeastOnce, reason
				break
			}
		}
		deliveries = append(deliveries, delivery)
	}
	return deliveries
}

func (p *Pipeline) explainAtLeastOnce(task *Task, sink *Node) string {
	transactional, ok := sink.Sink.(TransactionalSink)
	if !ok {
		return "the sink is not Kafka"
	}
	if reason := transactional.ExplainOutsideTransaction(task); reason != "" || p.Guarantee == ExactlyOnce {
		return reason
	}
	return "the file says guarantee: " + string(p.Guarantee)
}
