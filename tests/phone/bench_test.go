package phone_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lacode-dev/lacode/internal/presence"
	server "github.com/lacode-dev/lacode/tests/phone"
)

// BenchmarkPressToAsker runs from the start of the phone's request until `lacode notify -A` has printed the key.
func BenchmarkPressToAsker(b *testing.B) {
	const samples, target = 11, 100 * time.Millisecond
	h := newHome(b)
	h.setUp()
	var times []time.Duration
	for i := range samples {
		p, answer := h.ask("asked " + strconv.Itoa(i))
		time.Sleep(200 * time.Millisecond) // nobody presses sooner
		start := time.Now()
		h.ntfy.Press(p.Button("Deploy"))
		same(b, answer(), "go\n")
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	median := times[samples/2]
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median.Seconds()*1000, "ms")
	if median > target {
		b.Errorf("a press takes %v to reach its asker, and the target is %v", median, target)
	}
}

// BenchmarkConnectionsWithoutAPrompt counts them at the server, while the watcher stays for a session.
func BenchmarkConnectionsWithoutAPrompt(b *testing.B) {
	h := newHome(b)
	h.setUp()
	h.keepWatcher()
	p, answer := h.ask("asked")
	await(b, "the stream of presses", func() bool { return h.ntfy.Connections() > 0 })
	h.ntfy.Press(p.Button("Deploy"))
	answer()
	must(b, h.marker.Presence(h.paths).Hear(presence.Locked, time.Now()))
	must(b, h.command("notify", "told").Run())
	h.awaitPush("told")
	time.Sleep(time.Second)
	most := 0
	for start := time.Now(); time.Since(start) < 10*time.Second; time.Sleep(time.Millisecond) {
		most = max(most, h.ntfy.Connections())
	}
	same(b, len(h.watchers()), 1)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(most), "connections")
	if most > 0 {
		b.Errorf("a host with no open prompt held %d connections, and the target is none", most)
	}
}

// BenchmarkWatchWithAPhone pushes over TLS after the watcher has let go of its pages, and measures with a prompt open.
func BenchmarkWatchWithAPhone(b *testing.B) {
	const target = 15
	h := newHome(b)
	h.install()
	h.overTLS()
	h.setUp()
	h.keepWatcher()
	must(b, h.command("notify", "it starts the watcher").Run())
	time.Sleep(7 * time.Second)
	for i := range 5 {
		p, answer := h.ask("asked " + strconv.Itoa(i))
		h.ntfy.Press(server.Button{URL: h.ntfy.URL + "/" + h.settings.AnswerTopic, Body: p.Button("Deploy").Body})
		same(b, answer(), "go\n")
	}
	h.ask("it stays open")
	time.Sleep(30 * time.Second)
	watchers := h.watchers()
	same(b, len(watchers), 1)
	_, resident, _ := strings.Cut(read("/proc/"+strconv.Itoa(watchers[0])+"/status"), "VmRSS:")
	kib, err := strconv.ParseFloat(strings.Fields(resident)[0], 64)
	must(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kib/1024, "MiB")
	if kib/1024 > target {
		b.Errorf("the watcher takes %.1f MiB, and the target is %d", kib/1024, target)
	}
}

// install copies the binary in pieces of the size that `lacode install` writes, which decides how much of it Linux keeps resident.
func (h *home) install() {
	content := []byte(read(h.binary))
	h.binary = filepath.Join(h.dir, "lacode")
	file, err := os.OpenFile(h.binary, os.O_CREATE|os.O_WRONLY, 0o700)
	must(h.t, err)
	for piece := range slices.Chunk(content, 64<<10) {
		_, err := file.Write(piece)
		must(h.t, err)
	}
	must(h.t, file.Close())
}

// keepWatcher gives it a session to stay for.
func (h *home) keepWatcher() { must(h.t, os.MkdirAll(h.paths.State("sessions", "aaaaaaaa"), 0o700)) }

// overTLS puts a proxy before the server. lacode trusts it beside the system's own authorities, which it loads too.
func (h *home) overTLS() {
	address, err := url.Parse(h.ntfy.URL)
	must(h.t, err)
	handler := httputil.NewSingleHostReverseProxy(address)
	handler.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewTLSServer(handler)
	h.t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	file := filepath.Join(h.dir, "authority.pem")
	write(h.t, file, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})))
	h.settings.Server, h.env = front.URL, []string{"SSL_CERT_FILE=" + file}
}
