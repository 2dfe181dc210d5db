package presets

import _ "embed" // for the preset

//go:embed free-tier.json
var freeTier string

// FreeTier is the default pool, in the format of pool.json.
func FreeTier() []byte { return []byte(freeTier) }
