// What all instances of the plugin in one opencode process share: the child, and what it must be told again after a restart.
import { BUILD } from "./build.js"
import { Child, within } from "./child.js"

const LOOKUP_MS = 500
/** opencode closes and reopens its plugins on a reload; the child outlasts that gap. */
const LINGER_MS = 2000
const ACTIVITY_MS = 1000

/**
 * @typedef {object} Session
 * @property {string} session Its id.
 * @property {string} directory
 * @property {string} [parent]
 * @property {string} [title]
 * @property {string} [agent]
 * @property {boolean} [own] lacode started it.
 */

/** @typedef {import("./instance.js").Instance} Instance */

/**
 * Returns the process's one hub. It is kept on globalThis, since opencode 2 gives each instance its own module
 * variables.
 * @param {number} generation
 * @returns {Hub}
 */
export function sharedHub(generation) {
  const shelf = /** @type {any} */ (globalThis)
  const key = Symbol.for(`lacode ${BUILD}`)
  return (shelf[key] ??= new Hub(generation, () => delete shelf[key]))
}

export class Hub {
  /** @type {Set<Instance>} */
  instances = new Set()
  /** @type {Map<string, Session>} */
  sessions = new Map()
  /** @type {Map<string, {name: string, data: any}>} */
  #remembered = new Map()
  /** @type {Map<string, number>} */
  #lastActivity = new Map()
  /** @type {Map<string, any>} */
  #shared = new Map()
  /** @type {Promise<unknown>} */
  #queue = Promise.resolve()
  /** @type {NodeJS.Timeout | undefined} */
  #linger
  #started = false
  #retire

  /**
   * @param {number} generation
   * @param {() => void} retire
   */
  constructor(generation, retire) {
    this.#retire = retire
    this.child = new Child({ generation, can: ["send", "stop", "kits"], service: process.argv.includes("--service") }, {
      started: () => this.#replay(),
      call: (name, directory, data) => this.#call(name, directory, data),
      warn: (message) => [...this.instances][0]?.warn(message),
      log: (line) => [...this.instances][0]?.adapter.log(`lacode plugin: ${line}`),
    })
  }

  /**
   * Adds an instance, and returns true if that starts the child.
   * @param {Instance} instance
   */
  join(instance) {
    clearTimeout(this.#linger)
    this.instances.add(instance)
    if (this.#started) return false
    this.#started = true
    this.child.start()
    process.prependOnceListener("SIGINT", this.#interrupted)
    return true
  }

  /** Passes Ctrl-C on to the child. It kills `opencode run` without a clean-up, which Go would take for a crash. */
  #interrupted = () => {
    this.child.interrupt()
    // A listener suspends the signal's own effect.
    if (process.listenerCount("SIGINT") === 0) process.kill(process.pid, "SIGINT")
  }

  /** @param {Instance} instance */
  leave(instance) {
    this.instances.delete(instance)
    if (this.instances.size > 0) return
    clearTimeout(this.#linger)
    this.#linger = setTimeout(() => {
      this.#retire()
      process.off("SIGINT", this.#interrupted)
      this.child.stop()
    }, LINGER_MS).unref()
  }

  /** @param {string | undefined} directory */
  instanceAt(directory) {
    return [...this.instances].findLast((instance) => instance.directory === directory)
  }

  /**
   * Returns the one value under a key that all instances share, and makes it the first time.
   * @template T
   * @param {string} key
   * @param {() => T} make
   * @returns {T}
   */
  shared(key, make) {
    if (!this.#shared.has(key)) this.#shared.set(key, make())
    return this.#shared.get(key)
  }

  /**
   * Sends in the order of the calls, each after Go has been told of its session.
   * @param {Instance} via
   * @param {string | undefined} session
   * @param {() => void} send
   */
  inOrder(via, session, send) {
    this.#queue = this.#queue.then(() => this.know(via, session)).then(send).catch((error) => via.fault(error))
  }

  /**
   * Finds a session, and tells Go of it and its ancestors if they are new.
   * @param {Instance} via
   * @param {string | undefined} id
   * @returns {Promise<Session | undefined>}
   */
  async know(via, id) {
    if (!id || this.sessions.has(id)) return this.sessions.get(id ?? "")
    const found = await within(LOOKUP_MS, via.adapter.lookup(id)).catch(() => undefined)
    await this.know(via, found?.parent)
    if (found && !this.sessions.has(id)) this.describe(found)
    return this.sessions.get(id)
  }

  /**
   * @param {Session} session
   * @param {boolean} [created] It is new, and not one of opencode's history.
   */
  describe(session, created = false) {
    if (JSON.stringify(session) === JSON.stringify(this.sessions.get(session.session))) return
    this.sessions.set(session.session, session)
    this.child.emit("session", { ...session, dormant: !created })
  }

  /** @param {string} id */
  drop(id) {
    this.sessions.delete(id)
    this.#lastActivity.delete(id)
    for (const [key, { data }] of this.#remembered) if (data.session === id) this.#remembered.delete(key)
    this.child.emit("deleted", { session: id })
  }

  /**
   * Returns true at most once a second for a session, so that not every streamed delta is sent to Go.
   * @param {string} id
   */
  noteActivity(id) {
    const now = performance.now()
    if (now - (this.#lastActivity.get(id) ?? -Infinity) < ACTIVITY_MS) return false
    this.#lastActivity.set(id, now)
    return true
  }

  /**
   * @param {string} key
   * @param {string} name
   * @param {object} data
   */
  remember(key, name, data) {
    this.#remembered.set(key, { name, data })
  }

  /** @param {string} key */
  recall(key) {
    return this.#remembered.get(key)?.data
  }

  /** @param {string} key */
  forget(key) {
    this.#remembered.delete(key)
  }

  #replay() {
    for (const { directory, options, project } of this.instances) this.child.emit("instance", { directory, options, project })
    for (const session of this.sessions.values()) this.child.emit("session", { ...session, dormant: true })
    for (const { name, data } of this.#remembered.values()) this.child.emit(name, data)
  }

  /**
   * @param {string} name
   * @param {string} directory
   * @param {any} data
   */
  async #call(name, directory, data) {
    const handler = this.instanceAt(directory)?.calls.get(name)
    if (!handler) throw new Error(`opencode takes no "${name}" in ${directory}`)
    return handler(data)
  }
}
