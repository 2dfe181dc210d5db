// Says when a turn begins and how it ends, and carries out messages and stops.
// One turn may span several of the agent's runs: retries, compactions, and the report of a background subagent.
import { replyEnds } from "../prompts.js"
import { failureOf, retryDelay } from "./failures.js"
import { textOf } from "./session.js"
import { Subagents } from "./subagents.js"

/** A turn whose end the agent does not announce is over after this many quiet looks. */
const QUIET = { looks: 6, ms: 250 }
/** A pi that has not settled this long after an error is waiting to retry. */
const SETTLE_MS = 500
/** The Esc key, also as kitty's and xterm's keyboard protocols send it. */
const ESCAPE = ["\x1b", "\x1b[27u", "\x1b[27;1u", "\x1b[27;1:1u", "\x1b[27;1;27~"]
/** omp ends a turn with this error when it shows a plan for review. */
const PLAN_REVIEW = "__omp.silent_abort__"

/**
 * @typedef {object} Turn
 * @property {any} [last] The model's last message.
 * @property {boolean} [interrupted] The user stopped it, whatever that message says.
 * @property {boolean} [compacting]
 * @property {number} [failures] How many requests in a row have failed.
 */

export class Turns {
  /** @type {Turn | undefined} */
  #turn
  /** @type {NodeJS.Timeout | undefined} */
  #nextLook
  /** @type {(() => void) | undefined} */
  #stopListening
  #session
  #subagents

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session
    this.#subagents = new Subagents(session)
    session.calls.send = ({ text }) => this.#send(text)
  }

  get running() {
    return this.#turn !== undefined
  }

  /** @type {import("./main.js").Handlers} */
  handlers = {
    agent_start: () => this.#runStarted(),
    message_end: ({ message }) => {
      if (message.role === "assistant") this.#stepped(message)
    },
    agent_end: ({ willContinue }) => this.#runEnded(willContinue),
    session_shutdown: () => this.#cutShort(),
    // Only pi has this one.
    agent_settled: ({ aborted }) => {
      this.#note({ interrupted: aborted || this.#turn?.interrupted })
      if (!this.#succeeded() || !this.#subagents.atWork()) this.#end()
    },
    // Only omp has the rest.
    auto_retry_start: ({ delayMs, errorMessage }) => this.#retrying({ ...this.#turn?.last, errorMessage }, delayMs),
    auto_retry_end: ({ finalError }) => {
      if (finalError === "Retry cancelled") this.#note({ interrupted: true })
    },
    auto_compaction_start: () => this.#note({ compacting: true }),
    auto_compaction_end: () => this.#note({ compacting: false }),
    session_switch: ({ reason }) => {
      if (reason === "handoff") return // the turn goes on in the new session
      this.#note({ interrupted: true })
      this.#end()
    },
  }

  /** @param {Turn} news */
  #note(news) {
    if (this.#turn) Object.assign(this.#turn, news)
  }

  #succeeded() {
    const { last, interrupted } = this.#turn ?? {}
    return Boolean(last) && !interrupted && !["error", "aborted"].includes(last.stopReason)
  }

  #runStarted() {
    this.#stopWaiting()
    const before = this.#turn
    this.#turn = { failures: before?.failures }
    if (!before) this.#session.remember("busy", "busy", { since: Date.now() })
    else if (before.last?.stopReason === "error") this.#retrying(before.last, 0)
  }

  /** @param {any} message */
  #stepped(message) {
    this.#note({ last: message, failures: message.stopReason === "error" ? (this.#turn?.failures ?? 0) + 1 : 0 })
    if (this.#succeeded()) this.#session.emit("step")
  }

  /**
   * @param {any} message
   * @param {number} delayMs
   */
  #retrying(message, delayMs) {
    this.#session.emit("retry", { ...failureOf(message), at: Date.now() + delayMs })
  }

  /** @param {boolean | undefined} willContinue */
  #runEnded(willContinue) {
    const { isOmp } = this.#session
    this.#stopWaiting()
    if (!this.#turn) return
    if (isOmp && !willContinue) return this.#end()
    this.#endWhenQuiet(0)
    if (!isOmp && this.#turn.last?.stopReason === "error") this.#followRetry(this.#turn)
  }

  /**
   * Reports pi's wait before a retry, for which it has no event. It is waiting if it does not settle, and its settings
   * say how long.
   * @param {Turn} turn
   */
  #followRetry({ last, failures = 1 }) {
    const { pi, ctx } = this.#session
    // When Esc ends the wait, pi settles just as after the last retry. Only the key tells them apart.
    const stopListening = ctx.ui.onTerminalInput?.((/** @type {string} */ keys) => {
      if (ESCAPE.includes(keys)) this.#note({ interrupted: true })
    })
    const waiting = this.#session.after(SETTLE_MS, () => {
      const delayMs = retryDelay(pi.getSettings?.()?.retry, last, failures)
      if (delayMs > SETTLE_MS) this.#retrying(last, delayMs - SETTLE_MS)
    })
    this.#stopListening = () => {
      clearTimeout(waiting)
      stopListening?.()
    }
  }

  /**
   * Ends the turn once the agent has been idle for a while. No event comes after omp's compaction, or after a subagent
   * whose report starts no run.
   * @param {number} looks
   */
  #endWhenQuiet(looks) {
    if (looks === QUIET.looks) return this.#end()
    this.#nextLook = this.#session.after(QUIET.ms, () => {
      const busy = this.#session.ctx.isIdle?.() === false || this.#turn?.compacting || this.#subagents.atWork()
      this.#endWhenQuiet(busy ? 0 : looks + 1)
    })
  }

  #stopWaiting() {
    clearTimeout(this.#nextLook)
    this.#stopListening?.()
    this.#nextLook = this.#stopListening = undefined
  }

  /**
   * Ends the turn at shutdown. A headless run that exits between two runs has given its result, and any other exit
   * counts as an interrupt.
   */
  #cutShort() {
    if (this.#session.ctx.hasUI || !this.#nextLook) this.#note({ interrupted: true })
    this.#end()
  }

  #end() {
    const session = this.#session
    const { last, interrupted } = this.#turn ?? {}
    const succeeded = this.#succeeded()
    if (!this.#turn) return
    this.#turn = undefined
    this.#stopWaiting()
    if (succeeded || last?.errorMessage === PLAN_REVIEW) {
      session.emit("reply", { text: succeeded ? replyEnds(textOf(last)) : "A plan waits for your review in omp." })
      session.emit("step", { final: true })
    } else if (last?.stopReason === "error" && !interrupted) session.emit("failed", failureOf(last))
    else session.emit("interrupted")
    session.forget("busy")
    session.emit("idle")
  }

  /**
   * Sends a message, as a follow-up only if the agent is busy. A busy pi drops a plain message, and a fresh omp never
   * starts on a follow-up.
   * @param {string} text
   */
  async #send(text) {
    const { pi, ctx } = this.#session
    await pi.sendUserMessage(text, ctx.isIdle() ? undefined : { deliverAs: "followUp" })
  }

  stop() {
    const { ctx } = this.#session
    if (ctx.isIdle?.() && this.#subagents.atWork()) throw new Error("only its subagents are at work, and they are stopped in its terminal")
    this.#note({ interrupted: true })
    // omp's promise waits for a dialog that may be open, so it is not awaited.
    Promise.resolve(ctx.abort()).catch(() => {})
  }
}
