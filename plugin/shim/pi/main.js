// The extension as pi and omp load it. Both run it again for each subagent, and pi also for each session.
import { Calls } from "./calls.js"
import { Dialogs } from "./dialogs.js"
import { claimRoot, releaseRoot } from "./family.js"
import { Session } from "./session.js"
import { Turns } from "./turns.js"

/** @typedef {Record<string, (event: any, ctx: any) => unknown>} Handlers What a part does at each of the agent's events. */

/**
 * An extension that throws stops pi from starting, or blocks a tool, and what a
 * handler returns can change the event. So nothing here throws or returns anything.
 * @param {any} pi
 */
export function plugin(pi) {
  try {
    attach(pi)
  } catch {
    // `lacode doctor` says that the extension has not been loaded.
  }
}

/** @param {any} pi */
function attach(pi) {
  const session = new Session(pi)
  const calls = new Calls(session)
  const turns = new Turns(session)
  const dialogs = new Dialogs(session, turns, calls)
  const parts = [session.handlers, calls.handlers, turns.handlers, dialogs.handlers]

  pi.on("session_start", (/** @type {any} */ _, /** @type {any} */ ctx) => {
    session.guard(() => session.isOpen || (claimRoot(ctx) && session.open(ctx)))
  })
  for (const name of new Set(parts.flatMap(Object.keys))) {
    const handle = (/** @type {any} */ event, /** @type {any} */ ctx) => {
      if (!session.isOpen) return
      session.ctx = ctx
      for (const part of parts) session.guard(() => part[name]?.(event, ctx))
    }
    session.guard(() => pi.on(name, handle))
  }
  pi.on("session_shutdown", async () => {
    if (!session.isOpen) return
    releaseRoot()
    await session.close().catch(() => {})
  })
}
