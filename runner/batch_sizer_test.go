package runner

import (
	"testing"
	"time"
)

func TestEachStepHasItsOwnBudget(t *testing.T) {
	sizer := newBatchSizer(0, 2, true)
	for range 10 {
		sizer.observeEmitted(0, time.Millisecond, sizer.budgets[0])
		sizer.observeEmitted(1, time.Millisecond, 0)
	}
	if sizer.budgets[0] != maxBudget || sizer.budgets[1] != initialBudget {
		t.Fatalf("the budgets are %v", sizer.budgets)
	}
}
