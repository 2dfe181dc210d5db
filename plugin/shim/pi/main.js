// The extension as pi and omp load it. Both run it again for each subagent, and pi also for each session.
import { IS_CHECK } from "../check.js"
import { Calls } from "./calls.js"
import { Dialogs } from "./dialogs.js"
import { claimRoot, releaseRoot } from "./family.js"
import { attachKits } from "./kits.js"
import { attachCheck } from "./pool-check.js"
import { sharedState } from "./pool-line.js"
import { Spawns } from "./pool-spawns.js"
import { Subagent } from "./pool-subagent.js"
import { Session } from "./session.js"
import { Turns } from "./turns.js"

/** @typedef {Record<string, (event: any, ctx: any) => unknown>} Handlers What a part does at each of the agent's events. */

/**
 * The extension's entry point. One that throws stops pi from starting, or blocks a tool, so nothing here throws. What
 * a handler returns can change the event, so only the handlers of the pool and of kits return anything.
 * @param {any} pi
 */
export function plugin(pi) {
  try {
    if (IS_CHECK) attachCheck(pi)
    else attach(pi)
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
    session.guard(() => {
      if (session.isOpen) return
      const isRoot = claimRoot(ctx)
      if (!isRoot) return
      session.open(ctx)
      sharedState().root = session
    })
  })
  session.guard(() => attachPool(pi, session))
  for (const name of new Set(parts.flatMap(Object.keys))) {
    const handle = (/** @type {any} */ event, /** @type {any} */ ctx) => {
      if (!session.isOpen) return
      session.ctx = ctx
      for (const part of parts) session.guard(() => part[name]?.(event, ctx))
    }
    session.guard(() => pi.on(name, handle))
  }
  session.guard(() => attachKits(session))
  pi.on("session_shutdown", async () => {
    if (!session.isOpen) return
    releaseRoot()
    await session.close().catch(() => {})
  })
}

/**
 * Adds the pool's handlers. Any session may start subagents, and any but the user's may be a pooled one. The agent
 * waits for these handlers. If one fails, the subagent starts or goes on as it would without lacode.
 * @param {any} pi
 * @param {Session} session
 */
function attachPool(pi, session) {
  /** @type {(handlers: Handlers, applies: () => boolean) => void} */
  const listen = (handlers, applies) => {
    for (const [name, handle] of Object.entries(handlers)) {
      pi.on(name, async (/** @type {any} */ event, /** @type {any} */ ctx) => {
        try {
          return applies() ? await handle(event, ctx) : undefined
        } catch (error) {
          sharedState().root?.calls.warn({ message: `the model pool could not place a subagent (${error})` })
          return undefined
        }
      })
    }
  }
  listen(new Spawns(pi).handlers, () => true)
  listen(new Subagent(pi).handlers, () => !session.isOpen)
}
