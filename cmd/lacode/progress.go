package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/term"
)

// A progressLine keeps one line at the foot of a terminal, with how far each upload is.
type progressLine struct {
	terminal io.Writer // nil if there is none
	width    func() int

	mu      sync.Mutex // guards the rest, and all writing
	uploads map[string]string
	drawn   string
}

// newProgress returns a progress line, which draws nothing unless out is a terminal.
func newProgress(out *os.File) *progressLine {
	p := &progressLine{uploads: map[string]string{}}
	if term.IsTerminal(int(out.Fd())) {
		p.terminal = out
	}
	p.width = func() int {
		if width, _, err := term.GetSize(int(out.Fd())); err == nil && width > 0 {
			return width
		}
		return 80
	}
	return p
}

// Update is an installer.Installer's Progress.
func (p *progressLine) Update(host string, sent, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if sent >= total {
		delete(p.uploads, host)
	} else {
		p.uploads[host] = fmt.Sprintf("%s %d%% of %.1f MB", host, 100*sent/total, float64(total)/1e6)
	}
	p.draw(p.line())
}

// Around takes the line away while write prints whole lines of its own.
func (p *progressLine) Around(write func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("")
	write()
	p.draw(p.line())
}

// line is the text to draw. It stays short of the terminal's edge, since a line that wraps cannot be drawn over.
func (p *progressLine) line() string {
	if len(p.uploads) == 0 {
		return ""
	}
	line := "uploading to " + strings.Join(slices.Sorted(maps.Values(p.uploads)), ", ")
	return line[:min(len(line), p.width()-1)] // host names are ASCII
}

// draw replaces the line on the screen. It uses no escape sequence, so it works on any terminal.
func (p *progressLine) draw(line string) {
	if p.terminal == nil || line == p.drawn {
		return
	}
	fmt.Fprintf(p.terminal, "\r%s\r%s", strings.Repeat(" ", len(p.drawn)), line)
	p.drawn = line
}
