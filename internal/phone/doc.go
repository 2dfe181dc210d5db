// Package phone has what a machine knows of its user's phone: the settings, and how sending has fared.
//
// Package push, below it, decides what goes to the phone and when, and package ntfy talks to the server.
package phone
