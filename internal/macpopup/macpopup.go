// Package macpopup shows a popup on a Mac, through alerter or osascript.
//
// A popup's text only ever reaches them as an argument or on stdin.
package macpopup

// A Popup is plain text.
type Popup struct {
	Title, Subtitle, Body string
	Sound                 bool
}
