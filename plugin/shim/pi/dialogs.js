// Passes on the dialogs of the agent and of its other extensions, by wrapping the UI object that they all share.
// The dialog opens in the terminal as it always does, and whichever side answers first wins.
import { within } from "../child.js"
import { FORMS, announcement } from "./forms.js"

/** Which argument of each method holds its options. The other methods take no signal to close them. */
const OPTIONS_AT = /** @type {Record<string, number | undefined>} */ ({ confirm: 2, select: 2, input: 2, askDialog: 1 })
/** A dialog between turns is mostly a menu that the user has just opened, so it is announced only after this. */
const MENU_MS = 10_000
const CLOSE_MS = 1000
/** How long the wrapper may take to see a dialog that an event has spoken of. */
const UNSEEN_MS = 1000
/** The most characters of JSON in one prompt. They stay below the protocol's limit of 8 MiB. */
const MAX_PROMPT = 2_000_000

/**
 * An open dialog. One that only the terminal can answer has neither function.
 * @typedef {object} Dialog
 * @property {(answer: any) => Promise<void>} [deliver]
 * @property {() => void} [cancel]
 */

export class Dialogs {
  /** By id. @type {Map<string, Dialog>} */
  #open = new Map()
  /** The ids that the agent's events have opened and not closed. @type {Set<string>} */
  #spokenOf = new Set()
  /** @type {(() => void)[]} */
  #unwrappers = []
  #count = 0
  /** It is false once a dialog has ignored its signal. */
  #closable = true
  #session
  #turns
  #calls

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./turns.js").Turns} turns
   * @param {import("./calls.js").Calls} calls
   */
  constructor(session, turns, calls) {
    this.#session = session
    this.#turns = turns
    this.#calls = calls
    session.calls.abort = () => this.#stop()
    session.calls.choose = session.calls.answer = (answer) => this.#answer(answer)
    session.calls.permit = async (decision) => {
      await this.#answer(decision)
      // omp's refusal has no room for a reason. An aside reaches the model at its next step, and interrupts nothing.
      if (decision.message) await session.pi.sendUserMessage(`I rejected that tool call: ${decision.message}`, { deliverAs: "aside" })
    }
  }

  /** @type {import("./main.js").Handlers} */
  handlers = {
    session_start: (_, ctx) => {
      if (ctx.hasUI) this.#wrap(ctx)
    },
    session_shutdown: () => this.#unwrap(),
    // These public events give no way to answer. They serve where the wrapper does not work.
    ui_prompt_start: ({ title }) => this.#expect("prompt", title ?? "A screen in the terminal waits for you."),
    ui_prompt_end: () => this.#settle("prompt"),
    tool_approval_requested: ({ toolCallId, toolName }) => this.#expect(`approval ${toolCallId}`, `Allow the tool ${toolName}?`),
    tool_approval_resolved: ({ toolCallId }) => this.#settle(`approval ${toolCallId}`),
  }

  /** @param {any} ctx */
  #wrap(ctx) {
    this.#unwrap()
    // omp gives each handler a proxy, which calls the object in its context's prototype.
    const ui = Object.getPrototypeOf(ctx)?.ui ?? ctx.ui
    for (const method of Object.keys(FORMS)) {
      const original = ui?.[method]
      const wrapper = (/** @type {any[]} */ ...args) => this.#show(method, args, (given) => original.apply(ui, given))
      const isWrapped = typeof original === "function" ? Reflect.set(ui, method, wrapper) : false
      if (isWrapped) {
        this.#unwrappers.push(() => {
          if (ui[method] === wrapper) Reflect.set(ui, method, original)
        })
      } else if (method === "select" || method === "confirm") this.#session.lacks("dialogs")
    }
  }

  #unwrap() {
    for (const unwrap of this.#unwrappers.splice(0)) unwrap()
  }

  /**
   * Stands in for one of the UI's methods. Whatever goes wrong here, the caller gets the agent's own dialog.
   * @param {string} method
   * @param {any[]} args
   * @param {(args: any[]) => any} original
   */
  #show(method, args, original) {
    const session = this.#session
    if (!session.isOpen) return original(args)
    const closer = new AbortController()
    let form = announcement(typeof args[0] === "string" ? args[0] : "A dialog in the terminal waits for you.")
    try {
      const known = FORMS[method](args, this.#calls)
      if (!known.result || (this.#closable && JSON.stringify(known.prompt).length <= MAX_PROMPT)) {
        args = withSignal(args, OPTIONS_AT[method], closer.signal)
        form = known
      }
    } catch {
      // Arguments that lacode cannot read leave the dialog to the terminal.
    }

    const id = `dialog ${++this.#count}`
    /** @type {{value: unknown} | undefined} */
    let answered
    const { result } = form
    const deliver = async (/** @type {unknown} */ answer) => {
      answered = { value: result?.(answer) }
      closer.abort()
      if (await within(CLOSE_MS, shown.then(() => true, () => true))) return
      answered = undefined
      this.#giveUp(id, args[0])
      throw new Error("its dialog did not close, so answer it there")
    }
    this.#open.set(id, result ? { deliver, cancel: () => closer.abort() } : {})
    // A screen of an extension's own between turns may be a game or a viewer.
    if (this.#turns.running) session.guard(() => this.#ask(id, form))
    else if (method !== "custom") {
      session.after(MENU_MS, () => {
        if (this.#open.has(id)) this.#ask(id, form)
      })
    }

    const shown = new Promise((resolve) => resolve(original(args)))
    const cancelled = (/** @type {unknown} */ value) => value === undefined || value === false
    return shown.then((value) => (answered && cancelled(value) ? answered.value : value)).finally(() => this.#settle(id))
  }

  /**
   * @param {string} id
   * @param {import("./forms.js").Form} form
   */
  #ask(id, { prompt }) {
    // The copy keeps a restarted child from being told of an input that has changed since.
    this.#session.remember(id, "asked", { id, since: Date.now(), ...JSON.parse(JSON.stringify(prompt)) })
  }

  /** @param {string} id */
  #settle(id) {
    this.#spokenOf.delete(id)
    if (!this.#open.has(id)) return
    this.#open.delete(id)
    this.#session.forget(id)
    this.#session.emit("settled", { id })
  }

  /** @param {{id: string}} answer */
  async #answer(answer) {
    const deliver = this.#open.get(answer.id)?.deliver
    if (!deliver) throw new Error("it is no longer waiting")
    this.#open.set(answer.id, {})
    await deliver(answer)
  }

  /**
   * Interrupts the turn and cancels each open dialog, as Esc does. An interrupt alone would leave the turn waiting for
   * an extension's dialog.
   */
  #stop() {
    this.#turns.stop()
    const open = [...this.#open.values()]
    for (const { cancel } of open) cancel?.()
    if (open.some(({ cancel }) => !cancel)) throw new Error("it is interrupted, but a dialog that lacode cannot close may still be open in its terminal")
  }

  /**
   * Replaces the prompt of a dialog that ignores its signal with a plain notice.
   * @param {string} id
   * @param {unknown} title
   */
  #giveUp(id, title) {
    this.#closable = false
    this.#session.lacks("dialogs")
    this.#session.emit("settled", { id })
    this.#ask(id, announcement(typeof title === "string" ? title : "A dialog in the terminal waits for you."))
  }

  /**
   * Announces a dialog that the agent speaks of, unless the wrapper sees one.
   * @param {string} id
   * @param {string} text
   */
  #expect(id, text) {
    const before = this.#count
    if ([...this.#open.keys()].some((open) => open.startsWith("dialog "))) return
    this.#spokenOf.add(id)
    this.#session.after(UNSEEN_MS, () => {
      if (!this.#spokenOf.has(id) || this.#count !== before) return
      this.#session.lacks("dialogs")
      this.#open.set(id, {})
      this.#ask(id, announcement(text))
    })
  }
}

/**
 * Adds a signal to the options among a call's arguments, beside the caller's own.
 * @param {any[]} args
 * @param {number | undefined} at
 * @param {AbortSignal} signal
 */
function withSignal(args, at, signal) {
  if (at === undefined) return args
  const callers = args[at]?.signal
  return Object.assign([...args], { [at]: { ...args[at], signal: callers ? AbortSignal.any([callers, signal]) : signal } })
}
