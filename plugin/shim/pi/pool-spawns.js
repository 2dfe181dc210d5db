// The parent's side of the pool: it reads each call that starts subagents, and gets the pooled ones their slots.
//
// A subagent that loads lacode takes its slot itself, since only there can it be moved (pool-subagent.js).
// It learns who it is from a ticket if it runs in this process, and else from a note at the end of its task.
// For one that may not load lacode, the parent claims the slot and writes the model into the call.
import { readFileSync } from "node:fs"
import { failureOf } from "./failures.js"
import { Claim } from "./pool-claim.js"
import { nameOf, openLine, sharedState } from "./pool-line.js"
import { textOf } from "./session.js"

/** Tickets of calls that never started their subagent are dropped past this many. */
const MAX_TICKETS = 200
const THINKING_LEVEL = /:(off|minimal|low|medium|high|xhigh|max)$/
const NOTE = /\n\n<!-- lacode:([\w-]+) -->/

/**
 * A subagent that is about to start in this process.
 * @typedef {object} Ticket
 * @property {string | undefined} agent omp's default agent has no name in the call.
 * @property {string} task
 * @property {string} parent The parent's model.
 * @property {string} [named] The model that the call named, which keeps the subagent out of the pool.
 * @property {Claim} [claim] The slot that the parent has claimed, until the subagent takes it over.
 */

/**
 * Takes the parent's note out of a subagent's prompt.
 * @param {string} prompt
 * @returns {{text: string, spawn: import("./pool-claim.js").Spawn} | undefined}
 */
export function readNote(prompt) {
  const note = NOTE.exec(prompt)
  if (!note) return undefined
  const [agent, parent] = JSON.parse(Buffer.from(note[1], "base64url").toString())
  return { text: prompt.replace(new RegExp(NOTE, "g"), ""), spawn: { agent, parent } }
}

export class Spawns {
  /** What the parent has claimed, by the id of the tool call or of a background subagent. @type {Map<string, {claim?: Claim}[]>} */
  #held = new Map()
  #pi

  /** @param {any} pi */
  constructor(pi) {
    this.#pi = pi
    for (const name of ["subagents:completed", "subagents:failed"]) {
      pi.events?.on?.(name, (/** @type {any} */ run) => void this.#release(run?.id, [run]).catch(() => {}))
    }
  }

  /** @type {import("./main.js").Handlers} */
  handlers = {
    tool_call: ({ toolName, toolCallId, input }, ctx) => {
      if ("pi" in this.#pi) return toolName === "task" ? this.#ompTask(input, ctx) : undefined
      if (toolName === "Agent") return this.#agentTool(toolCallId, input, ctx)
      return toolName === "subagent" ? this.#subagentTool(toolCallId, input, ctx) : undefined
    },
    tool_execution_end: ({ toolCallId, result, isError }) => {
      const held = this.#held.get(toolCallId)
      const { status, agentId, results } = result?.details ?? {}
      if (!held) return undefined
      // pi-subagents gives a provider's error only as one line of its own.
      const thrown = isError && { error: /^[45]\d\d:? .*/m.exec(textOf(result))?.[0] }
      if (status !== "background") return this.#release(toolCallId, results?.length ? results : [thrown || result?.details])
      this.#held.delete(toolCallId)
      this.#held.set(agentId, held)
      return undefined
    },
    session_shutdown: async () => void (await Promise.all([...this.#held.keys()].map((id) => this.#release(id, [])))),
  }

  /**
   * omp's `task`, whose subagents run in this process and always load the extensions.
   * @param {any} input
   * @param {any} ctx
   */
  #ompTask(input, ctx) {
    for (const { agent = input.agent, task, model } of input.tasks ?? [input]) addTicket({ agent, task, parent: nameOf(ctx.model), named: model })
  }

  /**
   * The `Agent` of @tintinweb/pi-subagents, whose subagents run in this process and may be denied the extensions.
   * @param {string} id
   * @param {any} input
   * @param {any} ctx
   */
  async #agentTool(id, input, ctx) {
    if (typeof input.subagent_type !== "string" || input.resume || input.schedule) return
    /** @type {Ticket} */
    const ticket = { agent: input.subagent_type, task: input.prompt, parent: nameOf(ctx.model), named: input.model }
    if (!ticket.named) await this.#claimInto(id, input, input.subagent_type, ctx, ticket)
    if (ticket.named || ticket.claim) addTicket(ticket)
  }

  /**
   * A tool named `subagent`, in any of its known shapes.
   * @param {string} id
   * @param {any} input
   * @param {any} ctx
   */
  async #subagentTool(id, input, ctx) {
    if (input.action || input.model) return
    const { properties = {} } = this.#pi.getAllTools().find((/** @type {any} */ tool) => tool.name === "subagent")?.parameters ?? {}
    const steps = [input.tasks, input.chain, input.calls].flatMap((list) => (Array.isArray(list) ? list : []))
    const entries = [input, ...steps.flatMap((step) => step?.parallel ?? step)].filter((entry) => typeof entry?.agent === "string" && !entry.model)
    // pi's bundled example has no field for a model. pi-subagents has one, and loads no extensions in the foreground.
    const takesModel = Boolean(properties.model)
    const loadsLacode = !input.calls && (!takesModel || (properties.async && runsInBackground(input)))
    for (const entry of entries) {
      if (!loadsLacode) {
        await this.#claimInto(id, entry, entry.agent, ctx, {})
      } else if (typeof entry.task === "string" && (await this.#isPooled(entry.agent, ctx))) {
        entry.task += `\n\n<!-- lacode:${Buffer.from(JSON.stringify([entry.agent, nameOf(ctx.model)])).toString("base64url")} -->`
        // pi-subagents fails a subagent that ends on another model than it was given, unless it inherited that one.
        if (takesModel) entry.model = "inherit"
      }
    }
  }

  /**
   * @param {string} agent
   * @param {any} ctx
   */
  #isPooled(agent, ctx) {
    return openLine(this.#pi, ctx).request("pool.covers", { directory: ctx.cwd, agent, parent: nameOf(ctx.model) })
  }

  /**
   * Claims a slot for one entry of a call, and writes its model there.
   * @param {string} id
   * @param {any} entry
   * @param {string} agent
   * @param {any} ctx
   * @param {{claim?: Claim}} holder Gets the claim. Whoever takes it from there has to end it.
   */
  async #claimInto(id, entry, agent, ctx, holder) {
    holder.claim = await Claim.take(this.#pi, ctx, { agent, parent: nameOf(ctx.model) })
    if (!holder.claim) return
    this.#held.set(id, [...(this.#held.get(id) ?? []), holder])
    entry.model = holder.claim.model
  }

  /**
   * Frees what is held under an id. A provider's error in a result cools the slot, so that the next spawn goes elsewhere.
   * @param {string} id
   * @param {any[]} results What the extension says of each subagent.
   */
  async #release(id, results) {
    const claims = (this.#held.get(id) ?? []).flatMap(({ claim }) => claim ?? [])
    this.#held.delete(id)
    sharedState().tickets = sharedState().tickets.filter(({ claim }) => !claim || !claims.includes(claim))
    const failed = results.filter((one) => one?.error ?? one?.errorMessage)
    for (const claim of claims) {
      // A result's model may end in a thinking level.
      const result = failed.find(({ model }) => (model ? String(model).replace(THINKING_LEVEL, "") === claim.model : claims.length === 1))
      const failure = failureOf({ errorMessage: result?.error ?? result?.errorMessage })
      // Without a status the error may be the extension's own, such as a timeout.
      if (failure.status) await claim.failed({ ...failure, final: true })
      claim.end()
    }
  }
}

/** @param {Ticket} ticket */
function addTicket(ticket) {
  if (typeof ticket.task === "string") sharedState().tickets = [...sharedState().tickets.slice(1 - MAX_TICKETS), ticket]
}

/**
 * Reports whether pi-subagents will run a call in the background, which its own settings decide if the call does not.
 * @param {any} input
 */
function runsInBackground(input) {
  if (typeof input.async === "boolean") return input.async
  try {
    return JSON.parse(readFileSync(new URL("subagent/config.json", import.meta.url), "utf8")).asyncByDefault !== false
  } catch {
    return true
  }
}
