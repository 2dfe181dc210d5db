// Knows whether subagents are at work in the background. omp lists them, and pi's extensions announce theirs.

/** The events of @tintinweb/pi-subagents, and of pi-subagents. */
const STARTS = ["subagents:started", "subagent:async-started"]
const ENDS = ["subagents:completed", "subagents:failed", "subagent:async-complete"]

export class Subagents {
  /** @type {Set<unknown>} */
  #announced = new Set()
  #session

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session
    const { events } = session.pi
    for (const name of STARTS) events?.on?.(name, (/** @type {any} */ run) => void (run?.id && this.#announced.add(run.id)))
    for (const name of ENDS) events?.on?.(name, (/** @type {any} */ run) => void [run?.id, run?.runId].forEach((id) => this.#announced.delete(id)))
  }

  /** A background command does not count, since a server never ends. */
  atWork() {
    /** @type {{type: string}[]} */
    const jobs = this.#session.ctx.getAsyncJobSnapshot?.()?.running ?? []
    return this.#announced.size > 0 || jobs.some((job) => job.type === "task")
  }
}
