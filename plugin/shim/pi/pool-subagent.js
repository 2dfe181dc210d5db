// The subagent's side of the pool: it puts itself on its slot, and moves to the next when a request fails.
import { failureForPool } from "./failures.js"
import { Claim } from "./pool-claim.js"
import { nameOf, sharedState, switchTo } from "./pool-line.js"
import { readNote } from "./pool-spawns.js"

export class Subagent {
  /** Set once it is known to be a pooled spawn. @type {import("./pool-claim.js").Spawn | undefined} */
  #spawn
  /** @type {Claim | undefined} */
  #claim
  #hasStarted = false
  #wasOnSlot = false
  /** The latest request's failure, until it has been reported. @type {object | undefined} */
  #failure
  /** The latest request's status and headers. @type {any} */
  #response
  /** True from a move in pi until the next request. */
  #justMoved = false
  #pi
  #isOmp

  /** @param {any} pi */
  constructor(pi) {
    this.#pi = pi
    this.#isOmp = "pi" in pi
  }

  /** @type {import("./main.js").Handlers} */
  handlers = {
    input: ({ text }) => {
      const note = readNote(text)
      if (note && !this.#hasStarted) this.#spawn = note.spawn
      return note && { action: "transform", text: note.text }
    },
    before_agent_start: ({ prompt }, ctx) => this.#takeSlot(prompt, ctx),
    turn_start: () => {
      this.#justMoved = false
      this.#response = undefined
    },
    after_provider_response: (response) => void (this.#response = response),
    message_end: ({ message }, ctx) => (message.role === "assistant" ? this.#requestEnded(message, ctx) : undefined),
    session_shutdown: () => this.#leaveSlot(),
    // Only pi has these two.
    agent_before_settle: (event, ctx) => (this.#justMoved ? carryOn(event, ctx) : undefined),
    agent_settled: () => this.#leaveSlot(),
    // Only omp has the first, and only there does the second end a turn.
    retry_fallback_applied: (_, ctx) => this.#steerFallback(ctx),
    agent_end: ({ willContinue }) => (this.#isOmp && !willContinue ? this.#leaveSlot() : undefined),
  }

  /**
   * Claims a slot and switches to it. This runs at each prompt, since a subagent that is resumed later is routed
   * afresh.
   * @param {string} prompt
   * @param {any} ctx
   */
  async #takeSlot(prompt, ctx) {
    if (!this.#hasStarted && !this.#spawn) this.#useTicket(prompt, ctx)
    this.#hasStarted = true
    if (!this.#spawn) return
    this.#claim ??= await Claim.take(this.#pi, ctx, this.#spawn)
    if (this.#claim) {
      this.#claim.stop = () => void Promise.resolve(ctx.abort()).catch(() => {})
      this.#wasOnSlot = true
      await this.#switchTo(this.#claim.model, ctx)
    } else if (this.#wasOnSlot) {
      // It would otherwise keep a slot that it may no longer use.
      await this.#switchTo(this.#spawn.parent, ctx)
    }
  }

  /**
   * Finds the call that started this subagent among those of this process.
   * @param {string} prompt
   * @param {any} ctx
   */
  #useTicket(prompt, ctx) {
    const { tickets } = sharedState()
    // omp records the agent's name in an entry, and @tintinweb/pi-subagents names the session "agent#id".
    const agent = this.#isOmp
      ? ctx.sessionManager.getEntries().find((/** @type {any} */ entry) => entry.type === "session_init")?.agent
      : this.#pi.getSessionName()?.replace(/#[^#]*$/, "")
    if (!agent) return
    const fitting = tickets.filter((ticket) => (ticket.agent ?? agent).toLowerCase() === agent.toLowerCase() && prompt.includes(ticket.task.trim()))
    // One task may be the start of another, and two calls may differ only in their model.
    fitting.sort((a, b) => a.task.length - b.task.length)
    const ticket = fitting.findLast(({ named, claim }) => (named ?? claim?.model) === nameOf(ctx.model)) ?? fitting.at(-1)
    if (!ticket) return
    tickets.splice(tickets.indexOf(ticket), 1)
    if (ticket.named) return
    this.#spawn = { agent: ticket.agent ?? agent, parent: ticket.parent }
    this.#claim = ticket.claim
    ticket.claim = undefined
  }

  /**
   * @param {any} message
   * @param {any} ctx
   */
  async #requestEnded(message, ctx) {
    const claim = this.#claim
    if (!claim || message.stopReason === "aborted") return
    this.#failure = message.stopReason === "error" ? failureForPool(message, this.#response) : undefined
    if (!this.#failure) return claim.succeeded()
    // omp does not wait for this event, so it is moved in the event of its own fallback.
    if (this.#isOmp) return
    const next = await this.#reportFailure(claim)
    if (!next) return
    await this.#switchTo(next, ctx)
    this.#justMoved = true
  }

  /**
   * Replaces the fallback model that omp has just picked with the pool's choice. If the pool names none, the subagent
   * goes back to its own model, so that a limit never moves it to its parent's.
   * @param {any} ctx
   */
  async #steerFallback(ctx) {
    const claim = this.#claim
    if (!claim || claim.ended) return
    const next = await this.#reportFailure(claim)
    if (!next) claim.spares = []
    await this.#switchTo(next ?? claim.model, ctx)
  }

  /**
   * @param {Claim} claim
   * @param {object} [more]
   */
  async #reportFailure(claim, more) {
    const failure = this.#failure
    this.#failure = undefined
    return failure ? claim.failed({ ...failure, ...more }) : undefined
  }

  /**
   * @param {string} model
   * @param {any} ctx
   */
  async #switchTo(model, ctx) {
    // In omp this also ends a fallback, which would otherwise return to the failed model by its own timer.
    if (this.#isOmp || nameOf(ctx.model) !== model) await switchTo(this.#pi, ctx, model)
    if (!this.#isOmp) return
    // A subagent has settings of its own, which live in memory. omp retries a hard error only if they list a fallback.
    const own = this.#pi.pi.AgentRegistry.global().list().find((/** @type {any} */ { session }) => session?.sessionId === ctx.sessionManager.getSessionId())
    own?.session.settings.override("retry.fallbackChains", { [model]: this.#claim?.spares ?? [] })
  }

  async #leaveSlot() {
    const claim = this.#claim
    if (!claim) return
    this.#claim = undefined
    await this.#reportFailure(claim, { final: true })
    claim.end()
  }
}

/**
 * Has pi send the request again after a failure that it would not retry itself. The failed reply is left out of the history.
 * @param {any} event
 * @param {any} ctx
 */
function carryOn({ outcome, entries }, ctx) {
  const last = ctx.sessionManager.getBranch().findLast((/** @type {any} */ entry) => entry.message?.role === "assistant")
  if (outcome !== "error" || last?.message.stopReason !== "error") return undefined
  return { continue: true, entries: [...entries, { type: "context_edit", targetId: last.id, replacement: null }] }
}
