package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilSignal ends at the first Ctrl-C or SIGTERM, which asks for a tidy end. A second one is not caught.
func untilSignal() context.Context {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// untilSignalSoon is untilSignal for a command that loses nothing if it is killed in its first moments.
// To catch a signal, Go waits for a thread of its own, which is slow while an agent keeps the processors busy.
func untilSignalSoon() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() { context.AfterFunc(untilSignal(), cancel) }()
	return ctx
}
