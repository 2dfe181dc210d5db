// The prompts that are open in one directory, in either host.

/** Keeps a frame far below the protocol's limit. Go offers no approval of a text this long. */
const MAX_TEXT = 200_000
/** How much of the end of a reply crosses to Go. */
export const REPLY_TAIL = 8192

/** @param {string | undefined} text */
function clip(text) {
  return text?.slice(0, MAX_TEXT)
}

export class Prompts {
  /** The session of each open prompt. @type {Map<string, string>} */
  #open = new Map()
  /** The input of each running tool call, by session: a permission's own data leave parts of it out. @type {Map<string, Map<string, any>>} */
  #inputs = new Map()
  #instance

  /** @param {import("./instance.js").Instance} instance */
  constructor(instance) {
    this.#instance = instance
    // Neither host says that an interrupt ends a permission.
    instance.onIdle((session) => {
      this.#inputs.delete(session)
      for (const [id, owner] of this.#open) if (owner === session) this.settled(id)
    })
    instance.onClose(() => this.#open.forEach((_, id) => this.settled(id)))
  }

  /**
   * @param {string} session
   * @param {string} call
   * @param {any} input Undefined when the call has ended.
   */
  toolInput(session, call, input) {
    const calls = this.#inputs.get(session) ?? new Map()
    if (input) this.#inputs.set(session, calls.set(call, input))
    else calls.delete(call)
  }

  /**
   * @param {string} session
   * @param {string} id
   * @param {string | undefined} call
   * @param {{type: string, patterns: string[], always?: string[], command?: string, directory?: string, diff?: string}} request
   */
  permission(session, id, call, request) {
    const input = this.#inputs.get(session)?.get(call ?? "")
    const permission = {
      ...request,
      patterns: request.patterns.map(clip),
      command: clip(request.command ?? (typeof input?.command === "string" ? input.command : undefined)),
      workdir: typeof input?.workdir === "string" ? input.workdir : undefined,
      diff: clip(request.diff),
      input: request.diff ? undefined : clip(JSON.stringify(input)),
    }
    this.#asked({ session, id, permission })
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
    if (!this.#open.delete(id)) return
    this.#instance.forget(`asked ${id}`)
    this.#instance.emit("settled", { session, id })
  }

  /**
   * Serves a call that answers a prompt. opencode 1 would take an answer to one whose turn was interrupted.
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
