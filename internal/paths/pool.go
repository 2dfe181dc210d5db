package paths

import "github.com/lacode-dev/lacode/internal/machine"

// PoolFile is the user's list of pool models.
func (p Paths) PoolFile() string { return p.Config("pool.json") }

// Ledger is the folder of the pool's claims and cooldowns. It is per machine, since several may share one home.
func (p Paths) Ledger() string { return p.State("pool", machine.Name()) }
