package claude

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/lacode-dev/lacode/internal/session"
	"github.com/lacode-dev/lacode/internal/session/approval"
)

// A call is one use of a tool.
type call struct {
	Tool  string          `json:"tool_name"`
	Input json.RawMessage `json:"tool_input"`
	// Subagent is the id of the one that calls, if it is not the session itself.
	Subagent string `json:"agent_id"`
}

// sum returns a hash that is the same in every event about one call. It stands
// in for the call's id, which a request for a permission lacks, and which only
// a hook that ran before every tool could learn. For a known tool only the
// subject and the path count, since an answer adds to the input.
func (c call) sum() string {
	input := c.Input
	if t, known := toolNamed(c.Tool); known {
		fields := approval.Fields(c.Input)
		input, _ = json.Marshal([]json.RawMessage{approval.Find(fields, t.subject).Value, approval.Find(fields, "path").Value})
	}
	var value any
	_ = json.Unmarshal(input, &value) // this sorts the keys, and nothing is a value too
	canonical, _ := json.Marshal([]any{c.Subagent, c.Tool, value})
	return fmt.Sprintf("%.8x", sha256.Sum256(canonical))
}

// A dialogKey is the key of a wait in the session's record.
type dialogKey struct {
	sum string
	// asked is in milliseconds since 1970. With pid, it tells equal calls apart.
	asked int64
	pid   int
	// held means that a hook waits for the answer, and subagent that the dialog can outlive a turn.
	held, subagent bool
}

const keyFormat = "%s %d %d held=%t subagent=%t"

func newKey(c call, held bool) dialogKey {
	return dialogKey{sum: c.sum(), asked: time.Now().UnixMilli(), pid: os.Getpid(), held: held, subagent: c.Subagent != ""}
}

func keyOf(w session.Wait) (k dialogKey) {
	_, _ = fmt.Sscanf(w.Key, keyFormat, &k.sum, &k.asked, &k.pid, &k.held, &k.subagent) // an odd key matches no call
	return k
}

func (k dialogKey) String() string {
	return fmt.Sprintf(keyFormat, k.sum, k.asked, k.pid, k.held, k.subagent)
}

// settle ends the waits that match. The hook that holds one sees that, and withdraws its prompt.
func settle(ctx context.Context, h session.Handle, matches func(session.Wait) bool) {
	r, _ := h.Record()
	var keys []string
	for _, w := range r.Waits {
		if matches(w) {
			keys = append(keys, w.Key)
		}
	}
	if len(keys) > 0 {
		h.Settle(ctx, keys...)
	}
}

// settleCall ends the wait for a call that was past its dialog at that time. An equal call may have asked since.
func settleCall(ctx context.Context, h session.Handle, c call, at time.Time) {
	settle(ctx, h, func(w session.Wait) bool { return keyOf(w).asked <= at.UnixMilli() && keyOf(w).sum == c.sum() })
}

// settleOwn ends the session's own waits, which end with its turn, and leaves
// those of its subagents.
func settleOwn(ctx context.Context, h session.Handle) {
	settle(ctx, h, func(w session.Wait) bool { return !keyOf(w).subagent })
}
