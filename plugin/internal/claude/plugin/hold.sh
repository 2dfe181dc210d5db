#!/bin/sh
# Runs the hook that waits for an answer. $0 is lacode.
# A waiting hook hides a subagent's dialog, so a lacode that sends no pulse (USR1) for five seconds is killed.
# LC_ALL spares sleep the loading of a locale, for which it would take the processor from lacode.
exec 2>/dev/null 3<&0
# `claude -p` has no dialogs, and would wait for this hook.
[ "$CLAUDE_CODE_ENTRYPOINT" != sdk-cli ] || exec cat >/dev/null
trap : USR1
CLAUDE_PID=${CLAUDE_PID:-$PPID} "$0" hook claude pulse $$ <&3 &
hook=$!
trap 'kill $hook' TERM HUP INT
while kill -0 $hook; do
  { LC_ALL=C sleep 5 && kill -s KILL $hook; } >/dev/null 3<&- &
  # A pulse ends this wait early.
  wait $hook
  kill $!
done
cat >/dev/null
exit 0
