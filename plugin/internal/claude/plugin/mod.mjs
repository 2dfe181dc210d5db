// lacode's mod for Claude Code. It keeps `lacode hook claude attend` as its child, carries out that
// child's messages and stops, and tells it when a tool call is past its dialog.
// Nothing here waits for the child, so a frozen or missing lacode holds nothing up.
import { binary } from "./site.mjs"

/**
 * The part of Claude Code's interface that is used here.
 * @typedef {object} Engine
 * @property {{
 *   hookEnv(): Promise<Record<string, string>>,
 *   open(request: {argv: string[], cwd: string, env: Record<string, string>}): Promise<{token: unknown}>,
 *   send(input: {token: unknown, text: string}): Promise<void>,
 *   read(from: {token: unknown}): Promise<{stream?: string, text?: string, exit?: object}>,
 * }} process
 * @property {{submit(prompt: {text: string, asUser: true}): Promise<{drop?: string}>}} prompt
 * @property {{abort(turn: {turnId: string}): Promise<void>}} turn
 * @property {{id(): Promise<string>}} session
 */

/** @typedef {{isInteractive?: boolean, agentId?: string, turnId?: string, tool?: string, tool_use_id?: string}} Event */
/** @typedef {($: Engine, e: Event, next: (e: Event) => Promise<unknown>) => unknown} Hook */
/** @typedef {{(event: string, hook: Hook): unknown, (event: string, matcher: object, hook: Hook): unknown}} On */
/** @typedef {{id: number, verb: string, session: string, text: string}} Order */
/** @typedef {{error?: string, missing?: boolean, afterEsc?: boolean}} Outcome */

// A hook on a web tool would keep that tool from moving to the background.
const watchedTools = { tool: /^(?!WebFetch$|WebSearch$)/ }

let interactive = false
let attended = false
/** @type {unknown} */
let child
/** @type {string | undefined} */
let runningTurn

/** @param {On} on */
export function register(on) {
  on("session.start", ($, e, next) => {
    interactive = e.isInteractive === true
    void attend($)
    return next(e)
  })
  on("turn.start", ($, e, next) => {
    if (e.agentId === undefined) runningTurn = e.turnId
    void attend($)
    return next(e)
  })
  on("turn.complete", (_, e, next) => {
    if (e.turnId === runningTurn) runningTurn = undefined
    return next(e)
  })
  // A call runs once it is allowed, and one that is refused only ends.
  on("tool.run", watchedTools, ($, e, next) => {
    void tellSettled($, e)
    return next(e)
  })
  on("tool.call", watchedTools, async ($, e, next) => {
    const result = await next(e)
    void tellSettled($, e)
    return result
  })
}

/**
 * Starts the child unless it runs, and serves it until it ends. The next turn starts another.
 * @param {Engine} $
 */
async function attend($) {
  if (!interactive || attended) return
  attended = true
  try {
    const env = await $.process.hookEnv()
    child = (await $.process.open({ argv: [binary, "hook", "claude", "attend"], cwd: "/", env })).token
    for (let unread = ""; ; ) {
      const piece = await $.process.read({ token: child })
      if (piece.exit) break
      if (piece.stream !== "stdout") continue
      const lines = (unread + piece.text).split("\n")
      unread = lines.pop() ?? ""
      for (const line of lines) void obey($, line)
    }
  } catch {
    // Without its child the session takes no messages, and `lacode doctor` says so.
  }
  child = undefined
  attended = false
}

/**
 * @param {Engine} $
 * @param {string} line
 */
async function obey($, line) {
  let id
  try {
    /** @type {Order} */
    const order = JSON.parse(line)
    id = order.id
    await tell($, { id, ...(await carryOut($, order)) })
  } catch (error) {
    // A call that this release of Claude Code lacks throws a TypeError.
    await tell($, { id, error: String(error), missing: error instanceof TypeError })
  }
}

/**
 * @param {Engine} $
 * @param {Order} order
 * @returns {Promise<Outcome>}
 */
async function carryOut($, order) {
  if (order.session !== (await $.session.id())) return { error: "it has moved on to another conversation" }
  if (order.verb === "send") {
    const { drop } = await $.prompt.submit({ text: order.text, asUser: true })
    return { error: drop, afterEsc: drop?.includes("the session was stopped") }
  }
  if (runningTurn === undefined) return { error: "no turn runs, and background work can be ended only in Claude Code itself" }
  await $.turn.abort({ turnId: runningTurn })
  return {}
}

/**
 * @param {Engine} $
 * @param {Event} call
 */
function tellSettled($, call) {
  const input = { ...call, tool: undefined, tool_use_id: undefined, agentId: undefined }
  return tell($, { settled: { tool_name: call.tool, agent_id: call.agentId, tool_input: input }, at: Date.now() })
}

/**
 * @param {Engine} $
 * @param {object} report
 */
async function tell($, report) {
  try {
    if (child !== undefined) await $.process.send({ token: child, text: JSON.stringify(report) + "\n" })
  } catch {
    // The child has gone or is frozen.
  }
}
