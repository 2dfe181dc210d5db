package push

import (
	"cmp"

	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/phone"
)

// problems are the causes of a route's last failures.
type problems struct {
	Sending   string `json:"sending,omitempty"`
	Listening string `json:"listening,omitempty"`
	// Forbidden means that the server refuses the listening itself, which a push that arrives does not mend.
	Forbidden bool `json:"forbidden,omitempty"`
}

// reportTrouble keeps the file that `doctor` and `phone status` read in step with the problems.
func (w *worker) reportTrouble() {
	problem := cmp.Or(w.Problems.Sending, w.Problems.Listening)
	if w.reported != nil && *w.reported == problem {
		return
	}
	w.reported = &problem
	file := w.way.TroubleFile(w.Dir)
	if problem == "" {
		_ = disk.Remove(file) // the next worker tries again
		return
	}
	var trouble phone.Trouble
	if err := disk.Load(file, &trouble); err != nil || trouble.Target != w.Target {
		trouble = phone.Trouble{Since: w.Now(), Target: w.Target}
	}
	if trouble.Problem != problem {
		trouble.Problem = problem
		w.Log.Warn("cannot reach the phone, and will try again", "cause", problem)
		_ = disk.Replace(file, trouble) // save reports a full disk
	}
}
