package service

import (
	"context"
	"fmt"
)

// none is the Manager of a machine without one. It has no services and can start none.
type none struct{}

func (none) Present() bool           { return false }
func (none) Name(host string) string { return "`lacode tunnel " + host + "`" }
func (none) Files() []File           { return nil }
func (none) HostFiles(string) []File { return nil }
func (none) Folders() []string       { return nil }
func (none) Getenv(string) string    { return "" }
func (none) CanEnable(string) bool   { return false }
func (none) Close()                  {}

func (none) State(context.Context, string) (State, error) { return State{}, nil }
func (none) Remove(context.Context, string) error         { return nil }
func (none) Reload(context.Context) error                 { return nil }

func (n none) Restart(_ context.Context, host string) error {
	return fmt.Errorf("there is no service manager here to start the tunnel; run %s", n.Name(host))
}
