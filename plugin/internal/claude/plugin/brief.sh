#!/bin/sh
# Runs a hook that Claude Code waits for, so that events keep their order. $0 is lacode.
# After two seconds Claude Code goes on, and a slow lacode finishes by itself.
exec >/dev/null 2>&1 3<&0
trap 'exit 0' ALRM
CLAUDE_PID=${CLAUDE_PID:-$PPID} "$0" hook claude <&3 &
hook=$!
{ LC_ALL=C sleep 2 && kill -s ALRM $$; } 3<&- &
wait $hook || cat
kill $!
exit 0
