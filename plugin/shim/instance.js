// The plugin in one directory, as features see it in either opencode.
import { RunningCalls } from "./calls.js"
import { sharedHub } from "./hub.js"

/** opencode 2 ends a standalone run about three seconds into its clean-up. */
const CLOSE_MS = 2000
/** A first start may come from a cold disk, and what features add is decided only once. */
const START_MS = 3000

/**
 * What differs between opencode 1 and 2.
 * @typedef {object} Adapter
 * @property {number} generation
 * @property {string} directory
 * @property {string | undefined} project The git root, if there is one.
 * @property {object | undefined} options
 * @property {(id: string) => Promise<import("./hub.js").Session | undefined>} lookup
 * @property {(id: string, text: string) => Promise<unknown>} send Starts a turn of the user's, with the session's agent and model.
 * @property {(id: string) => Promise<unknown>} abort
 * @property {(message: string) => void} warn
 * @property {(message: string) => void} log
 */

export class Instance {
  /** lacode's settings as in config.json, or undefined if the child did not answer. @type {any} */
  settings
  /** @type {Map<string, (data: any) => unknown>} */
  calls = new Map()
  toolCalls = new RunningCalls()
  /** @type {(() => unknown)[]} */
  #closers = []
  /** @type {((session: string) => void)[]} */
  #idlers = []
  /** @type {Set<string>} */
  #faults = new Set()

  /** @param {Adapter} adapter */
  constructor(adapter) {
    this.adapter = adapter
    this.directory = adapter.directory
    this.project = adapter.project
    this.options = adapter.options
    this.hub = sharedHub(adapter.generation)
    this.onCall("warn", ({ message }) => this.warn(message))
    this.onCall("send", async ({ session, text }) => void (await adapter.send(session, text)))
    this.onCall("abort", async ({ session }) => void (await adapter.abort(session)))
  }

  /** Joins the hub and loads the settings. Returns false if lacode is turned off. */
  async open() {
    const first = this.hub.join(this)
    this.emit("instance", { options: this.options, project: this.project })
    const opened = await this.request("open", {}, first ? START_MS : undefined)
    this.settings = opened?.settings
    for (const warning of opened?.warnings ?? []) this.warn(warning)
    if (this.settings?.enabled !== false) return true
    this.hub.leave(this)
    return false
  }

  async close() {
    for (const closer of this.#closers) await this.guard(closer)
    await this.request("close", {}, CLOSE_MS)
    this.hub.leave(this)
  }

  /**
   * Tells Go of an event. Like every message, it gains this instance's `directory`.
   * @param {string} name
   * @param {Record<string, any>} data
   */
  emit(name, data) {
    this.hub.inOrder(this, data.session, () => this.hub.child.emit(name, { directory: this.directory, ...data }))
  }

  /**
   * Emits an event, and emits it again to a restarted child until it is forgotten or its session deleted.
   * @param {string} key
   * @param {string} name
   * @param {Record<string, any>} data
   */
  remember(key, name, data) {
    this.hub.remember(key, name, { directory: this.directory, ...data })
    this.emit(name, data)
  }

  /** @param {string} key */
  forget(key) {
    this.hub.forget(key)
  }

  /**
   * Asks Go for a decision.
   * @param {string} name
   * @param {Record<string, any>} data
   * @param {number} [patience] In milliseconds; under a second by default.
   * @returns {Promise<any>} Undefined if Go fails or is late: do what opencode would do alone.
   */
  request(name, data = {}, patience) {
    return new Promise((resolve) =>
      this.hub.inOrder(this, data.session, () => resolve(this.hub.child.request(name, { directory: this.directory, ...data }, patience))),
    )
  }

  /**
   * Serves a call from Go. What the handler returns or throws goes back.
   * @param {string} name
   * @param {(data: any) => unknown} handler
   */
  onCall(name, handler) {
    this.calls.set(name, handler)
  }

  /** @param {() => unknown} closer */
  onClose(closer) {
    this.#closers.push(closer)
  }

  /** @param {string} id */
  session(id) {
    return this.hub.know(this, id)
  }

  /** @param {string} message */
  warn(message) {
    this.adapter.warn(`lacode: ${message}`)
  }

  /**
   * Runs work, and reports an error from it as a warning so that it does not reach opencode.
   * @param {() => unknown} work
   */
  async guard(work) {
    try {
      await work()
    } catch (error) {
      this.fault(error)
    }
  }

  /** @param {unknown} error */
  fault(error) {
    const message = `the plugin hit ${error}`
    if (!this.#faults.has(message)) this.warn(message)
    this.#faults.add(message)
  }

  /** @param {string} session */
  busy(session) {
    const key = `busy ${session}`
    if (!this.hub.recall(key)) this.remember(key, "busy", { session, since: Date.now() })
  }

  /** @param {string} session */
  idle(session) {
    this.forget(`busy ${session}`)
    this.#idlers.forEach((idler) => idler(session))
    this.emit("idle", { session })
  }

  /** Ends this directory's running turns, as an interrupt would. */
  endTurns() {
    for (const { session, directory } of this.hub.sessions.values()) {
      if (directory === this.directory && this.hub.recall(`busy ${session}`)) this.idle(session)
    }
  }

  /** @param {(session: string) => void} idler Runs when a turn ends, in whatever way. */
  onIdle(idler) {
    this.#idlers.push(idler)
  }

  /** @param {string | undefined} session */
  active(session) {
    if (!session || !this.hub.recall(`busy ${session}`)) return
    const isDue = this.hub.noteActivity(session)
    if (isDue) this.emit("activity", { session })
  }
}
