// The tool calls that are running in one directory. A permission's own data leave out much of what its call would do.
import { isDeepStrictEqual } from "node:util"

/** @typedef {{tool: string, input: unknown}} ToolCall */

export class RunningCalls {
  /** By session and id. Tools that are called from code share the id of that code's call. @type {Map<string, ToolCall[]>} */
  #calls = new Map()

  /**
   * @param {string} session
   * @param {string | undefined} id
   * @returns {ToolCall[]} Oldest first.
   */
  under(session, id) {
    return this.#calls.get(`${session} ${id}`) ?? []
  }

  /**
   * @param {string} session
   * @param {string} tool
   * @returns {ToolCall[]}
   */
  of(session, tool) {
    return [...this.#calls].flatMap(([key, calls]) => (key.startsWith(`${session} `) ? calls.filter((call) => call.tool === tool) : []))
  }

  /**
   * @param {string} session
   * @param {string} id
   * @param {ToolCall} call It is kept, not copied, since a later hook may still change it.
   */
  begin(session, id, call) {
    this.#calls.set(`${session} ${id}`, [...this.under(session, id), call])
  }

  /**
   * @param {string} session
   * @param {string} id
   * @param {ToolCall} ended
   */
  end(session, id, ended) {
    const calls = this.under(session, id)
    const at = calls.findIndex(({ tool, input }) => tool === ended.tool && isDeepStrictEqual(input, ended.input))
    if (at >= 0) calls.splice(at, 1)
    if (calls.length === 0) this.endAll(session, id)
  }

  /**
   * @param {string} session
   * @param {string} id
   */
  endAll(session, id) {
    this.#calls.delete(`${session} ${id}`)
  }
}
