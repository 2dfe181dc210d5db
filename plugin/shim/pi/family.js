// Tells a session of the user's from a subagent. pi has no subagents of its own, and the
// extensions that add them record no parent in common, so the root leaves a mark for its children.

/** Holds the process id of the root. Subagents in that process, and in those that it starts, see it. */
const ROOT = "LACODE_PI_ROOT"

/**
 * Returns true for a session of the user's, and marks what it starts as its own.
 * @param {any} ctx
 */
export function claimRoot(ctx) {
  if (isSubagent(ctx)) return false
  process.env[ROOT] = String(process.pid)
  return true
}

export function releaseRoot() {
  delete process.env[ROOT]
}

/** @param {any} ctx */
function isSubagent(ctx) {
  const root = Number(process.env[ROOT])
  // A fork of the user's has a parent too, but its parent has ended by then.
  if (ctx.hasUI) return root === process.pid && Boolean(ctx.sessionManager.getHeader?.()?.parentSession)
  return Boolean(process.env.PI_SUBAGENT_CHILD) || runs(root)
}

/**
 * Reports whether a process is running. The mark can outlive its root, in a tmux server that the agent started.
 * @param {number} pid
 */
function runs(pid) {
  try {
    return pid > 0 && process.kill(pid, 0)
  } catch {
    return false
  }
}
