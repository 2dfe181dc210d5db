package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"howett.net/plist"

	"github.com/lacode-dev/lacode/internal/platform"
	"github.com/lacode-dev/lacode/internal/running"
	"github.com/lacode-dev/lacode/tests/macos"
)

// launchctl keeps each loaded job's process id in jobs/LABEL, and the session's variables in env/NAME. It restarts no job.
func launchctl(mac macos.Mac, args []string) {
	domain := "gui/" + strconv.Itoa(os.Getuid())
	verb, operand := args[0], args[1]
	label, inDomain := strings.CutPrefix(operand, domain+"/")
	switch {
	case verb == "getenv":
		fmt.Println(mac.Get("env/" + operand))
	case verb == "setenv":
		must(mac.Set("env/"+operand, args[2]))
	case !inDomain && operand != domain || mac.Get("logged-out") != "":
		fail(112, "Could not find domain for user gui")
	case verb == "bootstrap":
		bootstrap(mac, args[2])
	case verb == "bootout":
		bootout(mac, label)
	case verb == "print":
		printJob(mac, label)
	case verb == "disable":
		must(mac.Set("disabled/"+label, "disabled"))
	case verb == "enable":
		must(mac.Set("disabled/"+label, ""))
	case verb == "print-disabled":
		files, _ := os.ReadDir(mac.Path("disabled"))
		for _, file := range files {
			fmt.Printf("\t%q => %s\n", file.Name(), cmp.Or(mac.Get("disabled/"+file.Name()), "enabled"))
		}
	default:
		fail(64, "Unrecognized subcommand: "+verb)
	}
}

// jobOf forgets a job that was booted out once its process has ended.
func jobOf(mac macos.Mac, label string) (pid int, state string) {
	pid, _ = strconv.Atoi(mac.Get("jobs/" + label))
	_, gone := running.Look(pid)
	switch leaving := mac.Get("leaving/"+label) != ""; {
	case pid == 0 || leaving && gone != nil:
		return 0, ""
	case leaving:
		return pid, "SIGTERMed"
	case gone != nil:
		return pid, "not running"
	}
	return pid, "running"
}

func printJob(mac macos.Mac, label string) {
	pid, state := jobOf(mac, label)
	if pid == 0 {
		fail(113, "Bad request.\nCould not find service "+strconv.Quote(label)+" in domain for user gui")
	}
	fmt.Printf("%s = {\n\tstate = %s\n\tpid = %d\n\tresource coalition = {\n\t\tstate = active\n\t}\n}\n", label, state, pid)
}

// bootout does not wait.
func bootout(mac macos.Mac, label string) {
	pid, state := jobOf(mac, label)
	if pid == 0 {
		fail(3, "Boot-out failed: 3: No such process")
	}
	must(mac.Set("leaving/"+label, "leaving"))
	if state == "running" {
		must(syscall.Kill(pid, syscall.SIGTERM))
	}
}

// bootstrap fails for a job that is loaded or disabled, and once more after each bootout.
func bootstrap(mac macos.Mac, file string) {
	const ioError = "Bootstrap failed: 5: Input/output error"
	var job struct {
		Label                string
		ProgramArguments     []string
		RunAtLoad            bool
		EnvironmentVariables map[string]string
	}
	content, err := os.ReadFile(file)
	if err == nil {
		_, err = plist.Unmarshal(content, &job)
	}
	if pid, _ := jobOf(mac, job.Label); err != nil || pid != 0 || !job.RunAtLoad || mac.Get("disabled/"+job.Label) != "" {
		fail(5, ioError)
	}
	if mac.Get("leaving/"+job.Label) != "" {
		must(cmp.Or(mac.Set("jobs/"+job.Label, ""), mac.Set("leaving/"+job.Label, "")))
		fail(5, ioError)
	}
	cmd := exec.Command(job.ProgramArguments[0], job.ProgramArguments[1:]...)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{platform.PlayMac, "HOME=" + mac.Home, "PATH=/usr/bin:/bin:/usr/sbin:/sbin", "XPC_SERVICE_NAME=" + job.Label}
	variables, _ := filepath.Glob(mac.Path("env", "[A-Z]*"))
	for _, path := range variables {
		cmd.Env = append(cmd.Env, filepath.Base(path)+"="+mac.Get("env/"+filepath.Base(path)))
	}
	for name, value := range job.EnvironmentVariables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	must(cmd.Start())
	must(mac.Set("jobs/"+job.Label, strconv.Itoa(cmd.Process.Pid)))
}
