// opencode 2: its one stream of events, and those of a session's life.
import { Instance } from "./instance.js"

/** @typedef {(instance: InstanceV2, ctx: any) => void | Promise<void>} FeatureV2 */

/** Instances lag one another by a few events at most. */
const SEEN_LIMIT = 4096

export class InstanceV2 extends Instance {
  /** @type {((event: any) => unknown)[]} */
  listeners = []

  /** @param {any} ctx */
  constructor(ctx) {
    const { directory, project } = ctx.location
    super({
      generation: 2,
      directory,
      project: project?.directory === "/" ? undefined : project?.directory,
      options: ctx.options,
      lookup: async (sessionID) => describe(sessionID, await ctx.session.get({ sessionID })),
      send: (sessionID, text) => ctx.session.prompt({ sessionID, text, delivery: "queue" }),
      abort: (sessionID) => ctx.session.interrupt({ sessionID }),
      warn: (message) => console.warn(message),
      log: (message) => console.warn(message),
    })
  }

  /**
   * Sees opencode's own events, `{type, data}`, for the sessions of this directory: once each, in order.
   * Handlers are not awaited.
   * @param {(event: any) => unknown} handler
   */
  onEvent(handler) {
    this.listeners.push(handler)
  }
}

/**
 * @param {any} ctx
 * @param {FeatureV2[]} features
 */
export async function startV2(ctx, features) {
  const instance = new InstanceV2(ctx)
  if (!(await instance.open())) return undefined
  instance.onEvent((event) => translate(instance, event))
  // The private server of a standalone client closes when its user quits.
  if (process.argv.includes("--stdio")) instance.onClose(() => instance.endTurns())
  for (const attach of features) await instance.guard(() => attach(instance, ctx))
  const stop = new AbortController()
  listen(instance, ctx, stop.signal).catch((error) => {
    if (!stop.signal.aborted) instance.fault(error)
  })
  return async () => {
    stop.abort()
    await inbox(instance).queue
    await instance.close()
  }
}

/** @param {InstanceV2} instance */
function inbox(instance) {
  return instance.hub.shared("inbox", () => ({ seen: new Set(), queue: Promise.resolve() }))
}

/**
 * Reads opencode's events. Every instance gets every event, and the first to see one passes it to the instance of its
 * session.
 * @param {InstanceV2} instance
 * @param {any} ctx
 * @param {AbortSignal} signal
 */
async function listen(instance, ctx, signal) {
  const shared = inbox(instance)
  for await (const event of ctx.event.subscribe({ signal })) {
    const id = event.data?.sessionID ?? event.data?.form?.sessionID
    if (!id || shared.seen.has(event.id)) continue
    shared.seen.add(event.id)
    if (shared.seen.size > SEEN_LIMIT) shared.seen.delete(shared.seen.values().next().value)
    shared.queue = shared.queue.then(() => instance.guard(() => deliver(instance, id, event)))
  }
}

/**
 * @param {InstanceV2} via
 * @param {string} id
 * @param {any} event
 */
async function deliver(via, id, event) {
  const { hub } = via
  const { type, data } = event
  if (type === "session.created") {
    await via.session(data.parentID)
    hub.describe(describe(id, data), true)
  }
  const session = type === "session.deleted" ? hub.sessions.get(id) : await via.session(id)
  if (!session) return
  if (type === "session.renamed") hub.describe({ ...session, title: data.title })
  if (type === "session.agent.selected") hub.describe({ ...session, agent: data.agent })
  // The next event looks it up again.
  if (type === "session.moved") hub.sessions.delete(id)
  const owner = /** @type {InstanceV2 | undefined} */ (hub.instanceAt(session.directory))
  for (const listener of owner?.listeners ?? []) via.guard(() => listener(event))
  if (type === "session.deleted") hub.inOrder(via, undefined, () => hub.drop(id))
}

/**
 * @param {string} session
 * @param {any} info
 * @returns {import("./hub.js").Session}
 */
function describe(session, info) {
  return { session, directory: info.location.directory, parent: info.parentID, title: info.title, agent: info.agent, own: Boolean(info.metadata?.lacode) }
}

/** @param {any} error */
export function failureOf({ type, message, status, response, retryAfterMs }) {
  return { kind: type, message, status, body: response?.body, headers: retryAfterMs ? { "retry-after-ms": String(retryAfterMs) } : undefined }
}

/**
 * @param {InstanceV2} instance
 * @param {any} event
 */
function translate(instance, { type, data }) {
  const { sessionID: session, error } = data
  switch (type) {
    // A new instance can miss the start of its first turn.
    case "session.execution.started":
    case "session.step.started":
      return instance.busy(session)
    case "session.step.ended":
      return instance.emit("step", { session, final: data.finish !== "tool-calls" })
    case "session.retry.scheduled":
      return instance.emit("retry", { session, ...failureOf(error), at: data.at, reset_ms: error.retryAfterMs })
    case "session.execution.failed":
      instance.busy(session)
      instance.emit("failed", { session, ...failureOf(error) })
      return instance.idle(session)
    case "session.execution.interrupted":
      instance.emit("interrupted", { session })
      return instance.idle(session)
    case "session.execution.succeeded":
      return instance.idle(session)
  }
  if (/^session\.(text|reasoning|tool|compaction)\./.test(type)) instance.active(session)
}
