package link

import (
	"github.com/lacode-dev/lacode/internal/disk"
	"github.com/lacode-dev/lacode/internal/paths"
)

const poolCopyFile = "pool-copy.json"

// A PoolCopy is what a host reported about its pool.json at its last install.
type PoolCopy struct {
	// Sum is the file's SHA-256, or empty if the host has no such file.
	Sum string `json:"sum"`
	// Own means that the user wrote or changed the file there.
	Own bool `json:"own"`
}

// RecordPoolCopy stores what a host has, so that after an edit of the laptop's pool, lacode can
// name the hosts that lack it without logging in.
func (h Host) RecordPoolCopy(p paths.Paths, theirs PoolCopy) error {
	return disk.Save(h.File(p, poolCopyFile), theirs)
}

// PoolCopy returns what RecordPoolCopy stored. An install by 0.1.0 stored nothing.
func (h Host) PoolCopy(p paths.Paths) (theirs PoolCopy, known bool) {
	err := disk.Load(h.File(p, poolCopyFile), &theirs)
	return theirs, err == nil
}
