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
    const started = (/** @type {any} */ run) => {
      if (run?.id) this.#announced.add(run.id)
    }
    for (const name of STARTS) events?.on?.(name, started)
    for (const name of ENDS) events?.on?.(name, (/** @type {any} */ run) => void [run?.id, run?.runId].forEach((id) => this.#announced.delete(id)))
  }

  /**
   * Reports whether any subagent is running. A background command does not count, since it may be a server that never
   * ends.
   */
  atWork() {
    /** @type {{type: string}[]} */
    const jobs = this.#session.ctx.getAsyncJobSnapshot?.()?.running ?? []
    return this.#announced.size > 0 || jobs.some((job) => job.type === "task")
  }
}
