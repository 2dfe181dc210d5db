package installer

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/lacode-dev/lacode/internal/link"
	"github.com/lacode-dev/lacode/internal/version"
	"github.com/lacode-dev/lacode/tunnel"
)

// These are the exit statuses of uploadScript when the home directory is at
// fault.
const cannotWrite, cannotExecute = 71, 72

const uploadArrived = "lacode-arrived"

// uploadScript returns a script that receives a binary of size bytes, and runs
// its setup. It leaves no file behind however the session ends: the bytes go to
// a file that has no name, which even a lost connection cannot leave behind,
// and sh removes the copy that gets a name.
func uploadScript(name string, size int64) string {
	return strings.Join([]string{
		fmt.Sprintf(`f=%s; size=%d; unwritable=%d; noexec=%d`, name, size, cannotWrite, cannotExecute),
		`cd || exit $unwritable`,
		`trap "exit 1" HUP INT PIPE TERM; trap "rm -f $f" EXIT`,
		// Can any program run from here?
		`rm -f $f; echo exit >$f && chmod 700 $f || exit $unwritable`,
		`./$f || exit $noexec`,
		`exec 3>$f 4<$f 5<$f; rm -f $f; trap - EXIT`,
		// Repeating the laptop's greeting proves that this script, and no other shell, reads the input.
		`read -r blank; read -r greeting; echo "$greeting"`,
		`head -c $size >&3 || exit $unwritable`,
		`[ $(wc -c <&4) -eq $size ] || exit 1`,
		`trap "rm -f $f" EXIT`,
		`(umask 077; cat <&5 >$f) && chmod 700 $f || exit $unwritable`,
		`exec 3>&- 4<&- 5<&-`,
		`(ulimit -c 0; ./$f version --json </dev/null) || exit 1`,
		`echo; echo ` + uploadArrived,
		// Every greeting starts with an empty line. A laptop that hangs up instead does not want this binary.
		`read -r blank && ./$f setup`,
	}, "; ")
}

// An unfitError means that a binary arrived and does not run.
type unfitError struct{ file, said string }

func (e *unfitError) Error() string {
	return fmt.Sprintf("%s does not run there (%s)", filepath.Base(e.file), e.said)
}

func (h *host) uploadName() string { return ".lacode-upload-" + h.Laptop }

// upload sends a file under a temporary name and has it report its own hash,
// which proves both that it is whole and that it runs. Its setup then installs it.
func (h *host) upload(ctx context.Context, file string) (program string, err error) {
	wanted, err := version.Sum(file)
	if err != nil {
		return "", err
	}
	output, err := h.send(ctx, file)
	if err != nil {
		h.discardUpload(ctx)
		return "", h.explainUpload(file, err)
	}
	switch arrived := findBinary(output); {
	case arrived.SHA256 != wanted:
		err = &unfitError{file, "it does not report its own hash"}
	case version.Newer(h.installed.Version, arrived.Version):
		h.l.say(fmt.Sprintf("%s: keep lacode %s, which is newer than %s", h.Name, h.installed.Version, arrived.Version))
	default:
		h.l.say(fmt.Sprintf("%s: upload lacode %s for %s", h.Name, arrived.Version, h.platform))
		return "~/" + h.uploadName(), nil
	}
	h.discardUpload(ctx)
	return installedBinary, err
}

// send starts uploadScript as h.uploaded, and returns what the binary says of itself.
func (h *host) send(ctx context.Context, file string) (output string, err error) {
	content, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer func() { _ = content.Close() }()
	info, err := content.Stat()
	if err != nil {
		return "", err
	}

	greeting, cancel := h.within(ctx, time.Minute)
	line, err := h.ssh.Call(greeting, link.RemoteCommand(uploadScript(h.uploadName(), info.Size())), "upload", new(string))
	cancel()
	if err != nil {
		return "", err
	}
	h.uploaded = line
	ctx, cancel = h.within(ctx, 15*time.Minute)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = line.Close() })()

	meter := &uploadMeter{host: h.Name, total: info.Size(), progress: h.l.Progress}
	defer meter.finish()
	if _, err := io.CopyN(io.MultiWriter(line, meter), content, info.Size()); err == nil {
		// The host prints nothing after this mark until it hears more, so no read takes too much.
		for lines := bufio.NewScanner(io.LimitReader(line, 1<<20)); lines.Scan(); {
			if lines.Text() == uploadArrived {
				return output, nil
			}
			output += lines.Text() + "\n"
		}
	}
	exit := line.Finish(5 * time.Second)
	return "", cmp.Or(context.Cause(ctx), exit, errors.New("the upload to "+h.Name+" was cut short; try again"))
}

func (h *host) explainUpload(file string, err error) error {
	exit := new(tunnel.ExitError)
	switch {
	case !errors.As(err, &exit):
		return err
	case exit.Status == cannotWrite:
		return fmt.Errorf("cannot write to the home directory on %s (%w); free some space there, or make it writable", h.Name, err)
	case exit.Status == cannotExecute:
		return fmt.Errorf("no program can run from the home directory on %s, as when it is mounted noexec (%w); ask its administrator for a home that allows it", h.Name, err)
	}
	return &unfitError{file, exit.Error()}
}

// discardUpload ends the session of an upload that callSetup has not used, which removes the file.
func (h *host) discardUpload(context.Context) {
	if h.uploaded != nil {
		_ = h.uploaded.Finish(5 * time.Second)
		h.uploaded = nil
	}
}

// callSetup starts `program setup` on the host, sends it request and reads its response.
// program is installedBinary or what provide returned. An upload serves one call.
func (h *host) callSetup(ctx context.Context, program string, request, response any) (*tunnel.Line, error) {
	line := h.uploaded
	if line == nil || program == installedBinary {
		return h.ssh.Call(ctx, link.RemoteCommand("exec "+program+" setup"), request, response)
	}
	h.uploaded = nil
	if err := line.Exchange(ctx, request, response); err != nil {
		return nil, err
	}
	return line, nil
}

// An uploadMeter counts what is written to it for Installer.Progress.
type uploadMeter struct {
	host        string
	sent, total int64
	progress    func(host string, sent, total int64)
}

func (m *uploadMeter) Write(p []byte) (int, error) {
	m.sent += int64(len(p))
	// ssh still holds the last of it, so the upload is not over yet.
	m.report(min(m.sent, m.total-1))
	return len(p), nil
}

func (m *uploadMeter) finish() { m.report(m.total) }

func (m *uploadMeter) report(sent int64) {
	if m.progress != nil {
		m.progress(m.host, sent, m.total)
	}
}
