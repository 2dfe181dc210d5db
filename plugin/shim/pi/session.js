// One session of the user's, and the `lacode plugin` child that lives as long as it does.
import { Child } from "../child.js"

const OPEN_MS = 5000
/** The most that lacode adds to the agent's exit. The child goes on alone after that. */
const CLOSE_MS = 800
const MAX_TITLE = 60

/**
 * The text of a message, whose content is a string or a list of parts.
 * @param {any} message
 * @returns {string}
 */
export function textOf({ content }) {
  if (!Array.isArray(content)) return String(content ?? "")
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n")
}

export class Session {
  /** The context of the latest event. @type {any} */
  ctx
  /** What Go may call, by name. @type {Record<string, (data: any) => unknown>} */
  calls = { warn: ({ message }) => this.#warn(message) }
  /** @type {Child | undefined} */
  #child
  #described = { session: "", directory: "", title: "" }
  /** The user's first prompt stands in for a title, which pi has only after /name. */
  #firstPrompt = ""
  /** Events that a restarted child must be told again. @type {Map<string, {name: string, data: object}>} */
  #remembered = new Map()
  /** @type {Set<string>} */
  #lacks = new Set()
  #faulted = false

  /** @param {any} pi */
  constructor(pi) {
    this.pi = pi
    this.isOmp = "pi" in pi
  }

  /** @type {import("./main.js").Handlers} */
  handlers = {
    session_switch: () => this.#describe(),
    session_branch: () => this.#describe(),
    session_info_changed: () => this.#describe(),
    agent_start: () => this.#describe(),
    agent_end: () => this.#describe(),
    message_end: ({ message }) => {
      if (message.role === "user") this.#firstPrompt ||= textOf(message)
      this.#describe()
    },
  }

  get isOpen() {
    return this.#child !== undefined
  }

  get id() {
    return this.#described.session
  }

  /** @param {any} ctx */
  open(ctx) {
    this.ctx = ctx
    const headless = !ctx.hasUI
    /** @type {("send" | "stop" | "kits")[]} */
    const can = ["kits"]
    if (typeof this.pi.sendUserMessage !== "function" || typeof ctx.isIdle !== "function") this.#lacks.add("send")
    else if (!headless) can.push("send")
    if (typeof ctx.abort === "function") can.push("stop")
    else this.#lacks.add("stop")

    this.#describe()
    const child = new Child({ agent: this.isOmp ? "omp" : "pi", generation: 1, can, headless }, {
      started: () => this.#replay(),
      call: async (name, _, data) => this.calls[name](data),
      warn: (message) => this.#warn(message),
      log: () => {}, // anything written here would land in the agent's interface
    })
    this.#child = child
    child.start()
    if (headless) process.prependOnceListener("SIGINT", this.#interrupted)
    child.request("open", { directory: ctx.cwd }, OPEN_MS).then((opened) => {
      for (const warning of opened?.warnings ?? []) this.#warn(warning)
      if (opened?.settings?.enabled === false) child.stop()
    }).catch(() => {})
    // omp makes a title up in the background, and has no event for it.
    ctx.sessionManager.onSessionNameChanged?.(() => {
      if (this.isOpen) this.guard(() => this.#describe())
    })
  }

  async close() {
    const child = this.#child
    this.emit("deleted")
    this.#child = undefined
    process.off("SIGINT", this.#interrupted)
    await child?.request("close", { directory: this.#described.directory }, CLOSE_MS)
    child?.stop()
  }

  /** Passes Ctrl-C on to the child. It ends a headless run without a shutdown, which Go would take for a crash. */
  #interrupted = () => {
    this.#child?.interrupt()
    // A listener suspends the signal's own effect.
    if (process.listenerCount("SIGINT") === 0) process.kill(process.pid, "SIGINT")
  }

  /**
   * Runs work that must not throw into the agent.
   * @param {() => unknown} work
   */
  guard(work) {
    try {
      work()
    } catch (error) {
      if (!this.#faulted) this.#warn(`part of the extension failed (${error}); run \`lacode doctor\``)
      this.#faulted = true
      this.lacks("events")
    }
  }

  /**
   * Runs work later, if the session is still open. The timer keeps no process alive.
   * @param {number} ms
   * @param {() => unknown} work
   */
  after(ms, work) {
    return setTimeout(() => {
      if (this.isOpen) this.guard(work)
    }, ms).unref()
  }

  /**
   * Notes for `lacode doctor` that one of the agent's interfaces is missing or has changed.
   * @param {"dialogs" | "events"} name
   */
  lacks(name) {
    if (this.#lacks.has(name)) return
    this.#lacks.add(name)
    this.emit("lacks", { interfaces: [...this.#lacks] })
  }

  /**
   * @param {string} name
   * @param {object} [data]
   */
  emit(name, data) {
    const { session, directory } = this.#described
    this.#child?.emit(name, { session, directory, ...data })
  }

  /** The text of the kits that the user has given this session. It is undefined if Go is late. */
  kitText() {
    const { session, directory } = this.#described
    return this.#child?.request("kits", { session, directory })
  }

  /**
   * Asks Go for a decision.
   * @param {string} name
   * @param {object} data
   * @param {number} [patience] In milliseconds; under a second by default.
   * @returns {Promise<any>} Undefined if Go fails or is late.
   */
  async request(name, data, patience) {
    const { session, directory } = this.#described
    return this.#child?.request(name, { session, directory, ...data }, patience)
  }

  /**
   * Emits an event, and emits it again to a restarted child until it is forgotten.
   * @param {string} key
   * @param {string} name
   * @param {object} data
   */
  remember(key, name, data) {
    this.#remembered.set(key, { name, data })
    this.emit(name, data)
  }

  /** @param {string} key */
  forget(key) {
    this.#remembered.delete(key)
  }

  /**
   * Tells Go of any change to the session. omp keeps the extension when it changes to another session, so the id can
   * differ too.
   */
  #describe() {
    const { sessionManager, cwd } = this.ctx
    const before = this.#described
    const id = String(sessionManager.getSessionId())
    const switched = id !== before.session
    if (switched) {
      this.emit("deleted")
      const first = sessionManager.getEntries?.().find((/** @type {any} */ entry) => entry.message?.role === "user")
      this.#firstPrompt = first ? textOf(first.message) : ""
    }
    this.#described = { session: id, directory: cwd, title: this.pi.getSessionName?.() || titleOf(this.#firstPrompt) }
    if (switched) this.#replay()
    else if (this.#described.title !== before.title || cwd !== before.directory) this.emit("session", this.#described)
  }

  #replay() {
    this.emit("instance")
    this.emit("session", this.#described)
    if (this.#child && this.#attended) this.emit("lacks", { interfaces: [...this.#lacks] })
    for (const { name, data } of this.#remembered.values()) this.emit(name, data)
  }

  /** Whether the session has a terminal. pi's context throws once its session has been replaced. */
  get #attended() {
    try {
      return Boolean(this.ctx.hasUI)
    } catch {
      return false
    }
  }

  /** @param {string} message */
  #warn(message) {
    try {
      if (this.isOpen && this.#attended) this.ctx.ui.notify(`lacode: ${message}`, "warning")
    } catch {
      // There is nowhere else to say it.
    }
  }
}

/** @param {string} prompt */
function titleOf(prompt) {
  const characters = [...prompt.trim().slice(0, 4 * MAX_TITLE).split("\n")[0]]
  return characters.slice(0, MAX_TITLE).join("") + (characters.length > MAX_TITLE ? "…" : "")
}
