// The pooled subagents of one directory: asks Go where each runs, and carries out a move in either opencode.
import { setTimeout as pause } from "node:timers/promises"

const STOP_TRIES = 100
const STOP_GAP_MS = 100

/**
 * How a subagent's turn ended. Empty means as opencode itself reports it.
 * @typedef {{text?: string, error?: string}} Outcome
 */

/**
 * What differs between opencode 1 and 2.
 * @typedef {object} Driver
 * @property {() => Promise<string[]>} models Those that opencode has, as "provider/id".
 * @property {(run: Run, prompt: string) => Promise<{text?: string, failure?: any}>} resume Runs a further turn on `run.model`; empty if it is interrupted.
 */

export const STATUS_DESCRIPTION = "Show the models that pooled subagents run on: each one's load, its cooldown and the reason, and which is next."

/** @param {string} model */
export function splitModel(model) {
  const slash = model.indexOf("/")
  return { providerID: model.slice(0, slash), id: model.slice(slash + 1) }
}

/** @param {import("./instance.js").Instance} instance */
function runsOf(instance) {
  return instance.hub.shared("runs", () => /** @type {Map<string, Run>} */ (new Map()))
}

/**
 * Waits until a pooled session has ended for good. A move can end one turn and start another.
 * @param {import("./instance.js").Instance} instance
 * @param {string} session
 * @returns {Promise<Outcome>} Empty unless the session was being moved.
 */
export async function settled(instance, session) {
  return (await runsOf(instance).get(session)?.outcome) ?? {}
}

export class Router {
  #offer = ""

  /**
   * @param {import("./instance.js").Instance} instance
   * @param {Driver} driver
   */
  constructor(instance, driver) {
    this.instance = instance
    this.driver = driver
    this.runs = runsOf(instance)
    instance.onCall("pool.hung", ({ session, model }) => {
      const run = this.runs.get(session)
      if (run && run.model === model) run.fail({ hung: true })
    })
    instance.onClose(() => {
      instance.forget(`models ${instance.directory}`)
      for (const run of this.runs.values()) if (run.router === this) run.end()
    })
  }

  /**
   * Chooses the model for a child session's turn.
   * @param {string} session
   * @param {string} agent
   * @param {string | undefined} parent The parent's model.
   * @returns {Promise<string | undefined>} Undefined leaves the choice to opencode.
   */
  async route(session, agent, parent) {
    await this.#tellModels()
    const { model, pooled } = (await this.instance.request("pool.route", { session, agent, parent })) ?? {}
    if (pooled) this.runs.set(session, new Run(this, { session, agent, parent, model }))
    return model
  }

  async status() {
    await this.#tellModels()
    return (await this.instance.request("pool.status")) ?? "lacode does not answer; `lacode pool status` shows the same."
  }

  async #tellModels() {
    const models = await this.driver.models()
    const offer = models.join()
    if (offer === this.#offer) return
    this.#offer = offer
    this.instance.remember(`models ${this.instance.directory}`, "pool.models", { models })
  }
}

/** One pooled subagent, from its prompt to its result, across all its moves. */
export class Run {
  /** True once its first turn was cut short, so that opencode's own result is not the real one. */
  rescued = false
  ended = false
  /** @type {unknown[]} */
  #tried = []
  /** @type {Map<string, {name: string, timeout?: unknown}>} */
  #tools = new Map()
  #turn = 0
  /** How many of the turns that we started have not ended. */
  #resumed = 0
  #moving = false
  #idle = false
  /** True once no slot was left, and it went on with its parent's model. */
  #unpooled = false
  /** The error that Go gave in place of a retry. @type {string | undefined} */
  #finalError
  /** @type {(outcome: Outcome) => void} */
  #settle = () => {}
  /** @type {(value?: unknown) => void} */
  #announce = () => {}

  /**
   * @param {Router} router
   * @param {{session: string, agent: string, parent: string | undefined, model: string}} spawn
   */
  constructor(router, { session, agent, parent, model }) {
    this.router = router
    this.session = session
    this.agent = agent
    this.parent = parent
    this.model = model
    /** @type {Promise<Outcome>} */
    this.outcome = new Promise((resolve) => (this.#settle = resolve))
    /** Resolves when its first turn is cut short for a move, or else when it has ended. */
    this.fate = Promise.race([this.outcome, new Promise((resolve) => (this.#announce = resolve))])
    this.#publish()
  }

  /**
   * @param {string} id
   * @param {{name?: string, timeout?: unknown}} tool What is known of it so far.
   */
  toolRuns(id, tool) {
    const before = this.#tools.get(id)
    const now = { name: "", ...before, ...tool }
    if (this.#moving || JSON.stringify(before) === JSON.stringify(now)) return
    this.#tools.set(id, now)
    this.#publish()
  }

  /** @param {string} id */
  toolEnded(id) {
    const wasRunning = this.#tools.delete(id)
    if (wasRunning && !this.#moving) this.#publish()
  }

  /**
   * Asks Go where a failed request goes next, without ending the turn. opencode 2 can change the model between two
   * tries.
   * @param {object} failure
   * @returns {Promise<{model?: string, error?: string}>}
   */
  async redirect(failure) {
    if (this.#moving) return {}
    this.#moving = true
    const move = await this.#decide(failure)
    this.#moving = false
    this.#finalError = move.error
    if (this.#idle) this.end()
    return move
  }

  /**
   * Ends the turn and starts another on the next model, if Go says so.
   * @param {object} failure
   */
  fail(failure) {
    this.#move(failure).catch((error) => this.end({ error: `The subagent ${this.session} could not be moved to another model: ${error}` }))
  }

  /** Notes that the first turn has ended. The driver reports the end of later ones. */
  idle() {
    if (this.rescued) return
    this.#idle = true
    if (!this.#moving) this.end()
  }

  /** Stops a rescued subagent, which opencode no longer ties to its parent. */
  async stop() {
    this.end()
    // An abort that overtakes the new turn's prompt finds nothing to stop.
    for (let tries = 0; this.#resumed > 0 && tries < STOP_TRIES; tries++) {
      await this.#abort()
      await pause(STOP_GAP_MS)
    }
  }

  /** @param {Outcome} outcome */
  end(outcome = {}) {
    if (!this.ended) {
      this.ended = true
      this.router.runs.delete(this.session)
      this.router.instance.forget(`run ${this.session}`)
      this.router.instance.emit("pool.end", { session: this.session })
    }
    this.#settle(outcome)
  }

  /**
   * @param {any} failure
   * @returns {Promise<void>}
   */
  async #move(failure) {
    if (this.#moving || this.ended) return
    this.#moving = true
    const { model, prompt, error } = this.#finalError ? { error: this.#finalError } : await this.#decide(failure)
    if (this.ended) return
    if (!model && !error) {
      this.#moving = false
      if (this.#idle) this.end(this.rescued ? { error: `Subagent failed (${this.session}): ${failure.message}` } : {})
      return
    }
    const turn = ++this.#turn
    this.rescued = true
    this.#announce()
    await this.#abort()
    if (error || this.ended) return this.end({ error })
    this.#moving = this.#idle = false
    this.#resumed++
    const result = await this.router.driver.resume(this, prompt ?? "").finally(() => this.#resumed--)
    if (turn !== this.#turn) return
    this.#idle = true
    if (result.failure) return this.#move(result.failure)
    this.end(result)
  }

  /**
   * @param {object} failure
   * @returns {Promise<{model?: string, prompt?: string, error?: string}>}
   */
  async #decide(failure) {
    const move = (await this.router.instance.request("pool.failed", { ...failure, session: this.session })) ?? {}
    if (this.ended) {
      // Go may have claimed the next slot after it heard of the end.
      this.router.instance.emit("pool.end", { session: this.session })
      return {}
    }
    if (move.model) {
      this.model = move.model
      this.#tried = move.tried
      this.#unpooled = Boolean(move.unpooled)
      this.#tools.clear()
    }
    this.#publish()
    return move
  }

  #abort() {
    return this.router.instance.adapter.abort(this.session)
  }

  #publish() {
    const { session, agent, parent, model } = this
    if (this.#unpooled) this.router.instance.forget(`run ${session}`)
    else if (!this.ended) this.router.instance.remember(`run ${session}`, "pool.run", { session, agent, parent, model, tried: this.#tried, tools: [...this.#tools.values()] })
  }
}
