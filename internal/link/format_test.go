package link

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lacode-dev/lacode/internal/paths"
)

// The samples are a link's files as 0.2.0 wrote them. Every later release must read them, so they never change.
func TestTheLinkFilesOf020AreRead(t *testing.T) {
	p := paths.Paths{Home: "testdata/format1-0.2.0"}
	host := Host{ID: "jhnr6fzcvpenzd7s", Name: "devbox", Laptop: "g5zvnmsdlrzj2im6", SSHDPort: 22, Port: 2222, TunnelKey: true, AllowSend: new(false), KeysInState: true}
	marker := Marker{Laptop: host.Laptop, Name: "laptop", Identity: "b4mfy2kq7zl3c5bn", User: "dev", HostKey: "ssh-ed25519 AAAA", Port: 2222, TakesMessages: true}
	recorded := login{
		SSH: "/usr/bin/ssh", Path: "/usr/bin:/bin", Agent: "/run/user/1000/agent", AgentKeys: []string{"key-1"}, NeedsMaster: true,
		Variables: []variable{{Name: "WORK_AGENT", Value: "/run/user/1000/work", AgentKeys: []string{"key-2"}}, {Name: "PROXY_TOKEN"}},
	}
	theirs := PoolCopy{Sum: strings.Repeat("5e", 32), Own: true}
	if got, err := Hosts(p); err != nil || !reflect.DeepEqual(got, []Host{host}) {
		t.Errorf("the hosts are %+v (%v), want %+v", got, err, host)
	}
	if got, err := Markers(p); err != nil || !slices.Equal(got, []Marker{marker}) {
		t.Errorf("the laptops are %+v (%v), want %+v", got, err, marker)
	}
	if got := host.login(p); !reflect.DeepEqual(got, recorded) {
		t.Errorf("the login is %+v, want %+v", got, recorded)
	}
	if got, _ := host.PoolCopy(p); got != theirs {
		t.Errorf("the pool's copy is %+v, want %+v", got, theirs)
	}
}
