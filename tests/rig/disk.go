package rig

import (
	"fmt"
	"os/exec"
)

// MountDisk covers a folder of the user's with an empty file system that is small enough to fill, such as "8m".
func (u *User) MountDisk(folder, size string) (unmount func()) {
	u.rig.T.Helper()
	u.Run("mkdir", "-p", folder)
	options := fmt.Sprintf("size=%s,mode=700,uid=%d,gid=%[2]d", size, u.UID)
	u.rig.Must(exec.Command("mount", "-t", "tmpfs", "-o", options, "tmpfs", u.Path(folder)).Run())
	return func() { u.rig.Must(exec.Command("umount", "--lazy", u.Path(folder)).Run()) }
}
