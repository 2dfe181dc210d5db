package machine

import "syscall"

// Boot identifies this boot of this machine. It is empty where the system does not say.
func Boot() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid")
	return id
}
