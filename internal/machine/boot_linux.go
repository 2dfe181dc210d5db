package machine

import (
	"os"
	"strings"
)

// Boot identifies this boot of this machine. It is empty where the system does not say.
func Boot() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}
