// The prompts that are open in one directory, in either opencode.

/** The most characters of JSON in one permission. They stay below the protocol's limit of 8 MiB. */
const MAX_REQUEST = 2_000_000
/** How much of its patterns is sent of a permission that is longer. */
const MAX_PATTERNS = 2000
/** How much of a reply crosses to Go, from each end. It is session.MaxReply, so that Go alone decides what is left out. */
const REPLY_ENDS = 32 * 1024

/** @param {string} text */
export function replyEnds(text) {
  return text.length <= 2 * REPLY_ENDS ? text : `${text.slice(0, REPLY_ENDS)}\n${text.slice(-REPLY_ENDS)}`
}

/**
 * A copy that can be sent, or undefined. Another plugin's tool may have put anything into a request.
 * @param {object} request
 */
function sendable(request) {
  try {
    const text = JSON.stringify(request)
    return text.length <= MAX_REQUEST ? JSON.parse(text) : undefined
  } catch {
    return undefined
  }
}

/** @param {unknown} list */
function strings(list) {
  return [list ?? []].flat().map(String)
}

export class Prompts {
  /** The session of each open prompt. @type {Map<string, string>} */
  #open = new Map()
  #instance

  /** @param {import("./instance.js").Instance} instance */
  constructor(instance) {
    this.#instance = instance
    // Neither opencode says that an interrupt ends a permission.
    instance.onIdle((session) => {
      for (const [id, owner] of this.#open) if (owner === session) this.settled(id)
    })
    instance.onClose(() => this.#open.forEach((_, id) => this.settled(id)))
  }

  /**
   * Sends a permission request to Go. If it is too large or cannot be encoded, it goes without its calls, and Go then
   * offers no way to allow it.
   * @param {string} session
   * @param {string} id
   * @param {import("./calls.js").ToolCall[]} running The calls that it may come from.
   * @param {{type: unknown, patterns: unknown, always: unknown, metadata: unknown}} request
   */
  permission(session, id, running, request) {
    const [type, patterns] = [String(request.type), strings(request.patterns)]
    const calls = running.map(({ tool, input }) => ({ tool, input }))
    const whole = sendable({ type, patterns, always: strings(request.always), metadata: request.metadata, calls })
    this.#asked({ session, id, permission: whole ?? { type, patterns: [patterns.join(", ").slice(0, MAX_PATTERNS)] } })
  }

  /**
   * @param {string} session
   * @param {string} id
   * @param {{text: string, options: {label: string, description?: string}[], multiple: boolean, custom: boolean}[]} questions
   * @param {boolean} answerable
   */
  question(session, id, questions, answerable) {
    this.#asked({ session, id, questions, answerable })
  }

  /** @param {{session: string, id: string} & Record<string, unknown>} prompt */
  #asked(prompt) {
    this.#open.set(prompt.id, prompt.session)
    this.#instance.remember(`asked ${prompt.id}`, "asked", { ...prompt, since: Date.now() })
  }

  /** @param {string} id */
  settled(id) {
    const session = this.#open.get(id)
    if (!this.#open.has(id)) return
    this.#open.delete(id)
    this.#instance.forget(`asked ${id}`)
    this.#instance.emit("settled", { session, id })
  }

  /**
   * Serves a call that answers a prompt, if that is still open. opencode 1 itself would accept an answer after the
   * turn was interrupted.
   * @param {string} name
   * @param {(answer: any) => unknown} reply
   */
  onAnswer(name, reply) {
    this.#instance.onCall(name, async (answer) => {
      if (!this.#open.has(answer.id)) throw new Error("it is no longer waiting")
      await reply(answer)
    })
  }
}
