package rig

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// Usage adds up the resident memory, the open files and the processor time of processes.
func (r *Rig) Usage(pids []int) (mib, descriptors float64, cpu time.Duration) {
	for _, pid := range pids {
		dir := fmt.Sprint("/proc/", pid)
		var kib float64
		_, resident, _ := strings.Cut(r.Laptop.Read(dir+"/status"), "VmRSS:")
		_, err := fmt.Sscan(resident, &kib)
		r.Must(err)
		files, _ := os.ReadDir(dir + "/fd")
		mib, descriptors = mib+kib/1024, descriptors+float64(len(files))
		threads, _ := os.ReadDir(dir + "/task")
		for _, thread := range threads {
			var running time.Duration
			_, _ = fmt.Sscan(r.Laptop.Read(dir+"/task/"+thread.Name()+"/schedstat"), &running)
			cpu += running
		}
	}
	return mib, descriptors, cpu
}
