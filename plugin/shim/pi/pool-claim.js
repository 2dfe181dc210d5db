// One subagent's hold on a slot, from its spawn to its result. Go keeps the claim; this is the shim's copy.
import { randomUUID } from "node:crypto"
import { openLine, sharedState } from "./pool-line.js"

/** @typedef {{agent: string, parent: string}} Spawn The subagent's name, and its parent's model. */

export class Claim {
  ended = false
  /** Stops the subagent. Only a subagent that has loaded lacode can set this. @type {() => void} */
  stop = () => {}
  /** @type {unknown[]} */
  #tried = []
  #line
  #about

  /**
   * Asks Go for a slot. There is none if the subagent is not pooled, or if Go does not answer.
   * @param {any} pi
   * @param {any} ctx
   * @param {Spawn} spawn
   * @returns {Promise<Claim | undefined>}
   */
  static async take(pi, ctx, { agent, parent }) {
    const line = openLine(pi, ctx)
    const about = { session: randomUUID(), directory: ctx.cwd, agent, parent }
    // Go finds the session that a notice is about by this parent.
    line.emit("session", { ...about, parent: line.id })
    const { model, pooled, spares } = (await line.request("pool.route", about)) ?? {}
    if (pooled) return new Claim(line, about, model, spares)
    line.emit("deleted", about)
    return undefined
  }

  /**
   * @param {import("./pool-line.js").Line} line
   * @param {Spawn & {session: string, directory: string}} about
   * @param {string} model
   * @param {string[] | undefined} spares
   */
  constructor(line, about, model, spares) {
    this.#line = line
    this.#about = about
    this.model = model
    /** The models that might take over next. */
    this.spares = spares ?? []
    sharedState().claims.set(about.session, this)
    this.#publish()
  }

  succeeded() {
    if (!this.ended) this.#line.emit("step", this.#about)
  }

  /**
   * Reports a failed request.
   * @param {object} failure With `final`, the subagent has ended and only the failure is recorded.
   * @returns {Promise<string | undefined>} The model that takes over, if there is one.
   */
  async failed(failure) {
    if (this.ended) return undefined
    const move = (await this.#line.request("pool.failed", { ...failure, session: this.#about.session })) ?? {}
    if (move.off) this.stop()
    if (this.ended || move.unpooled) {
      this.end()
    } else if (move.model) {
      this.model = move.model
      this.spares = move.spares ?? []
      this.#tried = move.tried
      this.#publish()
    }
    return move.model
  }

  /** Releases the slot. A second call does no harm, and frees a slot that Go claimed while the first was on its way. */
  end() {
    this.ended = true
    this.spares = []
    sharedState().claims.delete(this.#about.session)
    this.#line.forget(`run ${this.#about.session}`)
    this.#line.emit("deleted", this.#about)
  }

  #publish() {
    this.#line.remember(`run ${this.#about.session}`, "pool.run", { ...this.#about, model: this.model, tried: this.#tried })
  }
}
