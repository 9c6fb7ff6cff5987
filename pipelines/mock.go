package pipelines

import (
	"github.com/pipectl/pipectl/pipelines/record"
	"github.com/pipectl/pipectl/schema"
)

// A Mockable step gets its responses from outside the process, and so has a
// mock for the pipeline's tests.
type Mockable interface {
	// NewMock returns a step that works like this one, but knows only the replies
	// that a test gives it, which may be none. It does no I/O and leaves the
	// receiver as it is, since loading calls it to check each test. Its errors
	// point at a reply's Node.
	//
	// A test starts the mock if it is a [Service], and never the step itself.
	// An error marked with [Fatal] fails the test whatever it expects.
	NewMock(replies []Reply) (Step, error)
}

// A Reply is one mocked response. Each kind of step rejects the fields of the others.
type Reply struct {
	URL    string  `yaml:"url" doc:"For http: the URL that this answers, as it is sent. Unset, it answers any. The first reply that fits is used."`
	Method string  `yaml:"method" enum:"GET,HEAD,POST,PUT,PATCH,DELETE,OPTIONS" doc:"For http: the method that this answers. Unset, it answers any."`
	Status int     `yaml:"status" min:"200" max:"599" doc:"For http: the status, which is 200 if unset."`
	Key    Literal `yaml:"key" doc:"For lookup: the row's key."`
	Value  Literal `yaml:"value" doc:"The body of the reply, or the row's value."`
	Node   *schema.Node
}

// A Local service connects nowhere, and the steps need it, so tests start it too.
// A step that is not [Mockable] counts as one.
type Local interface {
	Service
	StartsInTests()
}

// A TableSource reads rows of text cells. Tests ask it to type their input as a run would.
type TableSource interface {
	ConvertRow(names, cells []string) record.Value
}

// A PathSource picks its format by each file's name. Tests ask for it, to know
// what in their input is text.
type PathSource interface {
	FormatOf(path string) string
}
