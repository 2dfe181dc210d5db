// opencode 1: its hooks, and the events of a session's life.
import { Instance } from "./instance.js"

/** @typedef {(instance: InstanceV1, ctx: any) => void | Promise<void>} FeatureV1 */

/** Thrown in a hook, it reaches opencode, which refuses the tool call with this message. */
export class Refusal extends Error {}

export class InstanceV1 extends Instance {
  /** The tools that features add, by name. @type {Record<string, object>} */
  tools = {}
  /** @type {Map<string, ((...args: any[]) => unknown)[]>} */
  #hooks = new Map()
  /** @type {((event: any) => unknown)[]} */
  #listeners = []
  /** The newest message of the user's in each session, where it is known, which saves a message the look-up. @type {Map<string, any>} */
  #newest = new Map()
  #client

  /**
   * @param {any} ctx
   * @param {object | undefined} options
   */
  constructor({ client, directory, worktree }, options) {
    super({
      generation: 1,
      directory,
      project: worktree === "/" ? undefined : worktree,
      options,
      lookup: async (id) => {
        const { data } = await client.session.get({ path: { id } })
        return data && describe(data)
      },
      send: (id, text) => this.#send(id, text),
      abort: (id) => client.session.abort({ path: { id } }),
      log: (message) => void client.app.log({ body: { service: "lacode", level: "info", message } }).catch(() => {}),
      // Not awaited: while a plugin loads, these calls wait for it.
      warn: (message) => {
        client.app.log({ body: { service: "lacode", level: "warn", message } }).catch(() => {})
        client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {})
      },
    })
    this.#client = client
    this.hook("chat.message", (input, output) => this.#newest.set(input?.sessionID, output?.message))
    // A shell command or a compaction adds a message without that hook.
    this.onEvent(({ type, properties: data }) => {
      const isNewer = type === "message.updated" && data.info.role === "user" && data.info.time.created > this.#newest.get(data.sessionID)?.time?.created
      if (isNewer || type === "session.deleted") this.#newest.delete(data.sessionID)
    })
  }

  /**
   * Attaches to one of opencode's hooks. Handlers run in turn, in the order of attaching.
   * @param {string} name
   * @param {(...args: any[]) => unknown} handler
   */
  hook(name, handler) {
    this.#hooks.set(name, [...(this.#hooks.get(name) ?? []), handler])
  }

  /**
   * Sees opencode's own events, `{type, properties}`. Handlers are not awaited.
   * @param {(event: any) => unknown} handler
   */
  onEvent(handler) {
    this.#listeners.push(handler)
  }

  /**
   * Calls a route that the client has no method for. A refusal is thrown.
   * @param {"get" | "post" | "patch" | "delete"} method
   * @param {string} url
   * @param {object} [body]
   */
  async http(method, url, body) {
    const { data, error } = await this.#client._client[method]({ url, body, headers: { "content-type": "application/json" } })
    if (error) throw new Error(`${url}: ${JSON.stringify(error)}`)
    return data
  }

  /**
   * Sends a message with the agent and model of the session's last one. Without them, opencode would switch to the
   * default agent.
   * @param {string} id
   * @param {string} text
   */
  async #send(id, text) {
    const { agent, model } = this.#newest.get(id) ?? (await this.#lastUserMessage(id)) ?? {}
    const body = { agent, model: model && { providerID: model.providerID, modelID: model.modelID }, variant: model?.variant }
    await this.http("post", `/session/${id}/prompt_async`, { ...body, parts: [{ type: "text", text }] })
  }

  /**
   * Finds the user's last message. It reads ever more of the session's end, since a long session is many megabytes.
   * @param {string} id
   */
  async #lastUserMessage(id) {
    for (let limit = 2; ; limit *= 8) {
      /** @type {{info: any}[]} */
      const messages = await this.http("get", `/session/${id}/message?limit=${limit}`)
      const last = messages.findLast(({ info }) => info.role === "user")
      if (last || messages.length < limit) return last?.info
    }
  }

  /** What opencode takes from a plugin. */
  hooks() {
    /** @type {Record<string, unknown>} */
    const hooks = {
      tool: this.tools,
      dispose: () => this.close(),
      event: async (/** @type {any} */ { event }) => this.#listeners.forEach((listener) => this.guard(() => listener(event))),
    }
    for (const [name, handlers] of this.#hooks) {
      hooks[name] = async (/** @type {any[]} */ ...args) => {
        for (const handler of handlers) {
          try {
            await handler(...args)
          } catch (error) {
            if (error instanceof Refusal) throw error
            this.fault(error)
          }
        }
      }
    }
    return hooks
  }
}

/**
 * @param {any} ctx
 * @param {object | undefined} options
 * @param {FeatureV1[]} features
 */
export async function startV1(ctx, options, features) {
  const instance = new InstanceV1(ctx, options)
  if (!(await instance.open())) return {}
  instance.onEvent((event) => translate(instance, event))
  // Disposing ends the directory's turns without an event.
  instance.onClose(() => instance.endTurns())
  for (const attach of features) await instance.guard(() => attach(instance, ctx))
  return instance.hooks()
}

/**
 * @param {any} info
 * @returns {import("./hub.js").Session}
 */
function describe(info) {
  return { session: info.id, directory: info.directory, parent: info.parentID, title: info.title, agent: info.agent, own: Boolean(info.metadata?.lacode) }
}

/** @param {any} error */
export function failureOf({ name, data }) {
  return { kind: name, message: data?.message ?? name, status: data?.statusCode, headers: data?.responseHeaders, body: data?.responseBody }
}

/**
 * @param {InstanceV1} instance
 * @param {any} event
 */
function translate(instance, { type, properties }) {
  const session = properties?.sessionID
  if (!session) return
  const { info, status, error } = properties
  switch (type) {
    case "session.created":
    case "session.updated":
      return instance.hub.inOrder(instance, info.parentID, () => instance.hub.describe(describe(info), type === "session.created"))
    case "session.deleted":
      return instance.hub.inOrder(instance, undefined, () => instance.hub.drop(session))
    case "session.status":
      if (status.type === "idle") return instance.idle(session)
      instance.busy(session)
      if (status.type === "retry") instance.emit("retry", { session, at: status.next, message: status.message, kind: status.action?.reason })
      return
    case "session.error":
      if (error?.name === "MessageAbortedError") return instance.emit("interrupted", { session })
      return instance.emit("failed", { session, ...failureOf(error ?? {}) })
    case "message.updated":
      if (info.role !== "assistant" || !info.time.completed || !info.finish || info.error || info.summary) return
      return instance.emit("step", { session, final: info.finish !== "tool-calls" || info.structured !== undefined })
    case "message.part.delta":
    case "message.part.updated":
      return instance.active(session)
  }
}
