// The tool calls that are under way. A dialog's own text may leave out or cut what it would allow.

/** @typedef {{tool: string, input: unknown}} Call */

const APPROVAL_TITLE = "Allow tool: "
/** omp cuts each field of an approval's text after this many characters. */
const SHOWN = 2000

export class Calls {
  /** By id and tool, since a device that omp's write tool calls has that call's id. @type {Map<string, Call>} */
  #running = new Map()
  /** The keys of those for which omp is about to ask. @type {Set<string>} */
  #requested = new Set()
  /** The message that omp streams. Another extension can ask about its calls before lacode gets an event for them. @type {any} */
  #streaming

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    /** @type {import("./main.js").Handlers} */
    this.handlers = {
      // This has the input as other extensions have revised it.
      tool_execution_start: (event) => this.#running.set(keyOf(event), { tool: event.toolName, input: event.args }),
      tool_execution_end: ({ toolCallId }) => this.#forget((key) => key.startsWith(`${toolCallId} `)),
      agent_end: () => this.#forget(() => true),
    }
    if (!session.isOmp) return
    Object.assign(this.handlers, /** @type {import("./main.js").Handlers} */ ({
      message_update: ({ message }) => (this.#streaming = message),
      message_end: () => (this.#streaming = undefined),
      // A call from inside another tool has only these two.
      tool_call: (event) => this.#running.set(keyOf(event), { tool: event.toolName, input: event.input }),
      tool_result: (event) => this.#running.delete(keyOf(event)),
      tool_approval_requested: (event) => this.#requested.add(keyOf(event)),
      tool_approval_resolved: (event) => this.#requested.delete(keyOf(event)),
    }))
  }

  /** @param {(key: string) => boolean} matches */
  #forget(matches) {
    for (const key of this.#running.keys()) if (matches(key)) this.#running.delete(key)
  }

  /** Each call that a dialog which opens now might be about. @returns {Call[]} */
  underWay() {
    const calls = new Map(this.#running)
    for (const { type, id, name, arguments: input } of this.#streaming?.content ?? []) {
      if (type === "toolCall") calls.set(keyOf({ toolCallId: id, toolName: name }), { tool: name, input })
    }
    return [...calls.values()]
  }

  /**
   * Reads the text of one of omp's approvals, which names no call. `calls` has the one that
   * asks, each one that might, or none if lacode does not know the input that would run.
   * @param {string} text
   * @returns {{tool: string, text: string, calls: Call[]} | undefined} Undefined for any other text.
   */
  approval(text) {
    if (!this.handlers.tool_approval_requested || !text.startsWith(APPROVAL_TITLE)) return undefined
    const tool = text.slice(APPROVAL_TITLE.length).split("\n")[0]
    const keys = [...this.#requested].filter((key) => key.endsWith(` ${tool}`) && agrees(text, this.#running.get(key)))
    if (keys.length === 1) this.#requested.delete(keys[0])
    const calls = keys.flatMap((key) => this.#running.get(key) ?? [])
    // The computer tool's actions are not in its input.
    return { tool, text, calls: calls.length === keys.length && tool !== "computer" ? calls : [] }
  }
}

/** @param {{toolCallId: string, toolName: string}} event */
function keyOf({ toolCallId, toolName }) {
  return `${toolCallId} ${toolName}`
}

/**
 * False if omp's text shows another command or file than the call has.
 * @param {string} text
 * @param {Call | undefined} call
 */
function agrees(text, call) {
  const { command, path, content } = Object(call?.input)
  /** @param {unknown} field */
  const shown = (field) => String(field).slice(0, SHOWN) + (String(field).length > SHOWN ? `[…${String(field).length - SHOWN}ch elided…]` : "")
  if (call?.tool === "bash") return text.endsWith(`\nCommand: ${shown(command)}`)
  if (call?.tool === "write") return text.endsWith(`\nPath: ${shown(path)}\nContent:\n${shown(content)}`)
  return true
}
