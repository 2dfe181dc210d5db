#!/bin/sh
# Runs a hook that Claude Code does not wait for. $0 is lacode.
# Like the other scripts, it is silent and exits 0 whatever becomes of lacode, and leaves no input unread.
exec >/dev/null 2>&1
"$0" hook claude || cat
exit 0
