// The pool in opencode 1. It cannot change a running turn's model, so a move
// aborts the child and prompts it again, while the parent's next request waits
// for the result to be written into its failed task call.
import { Router, STATUS_DESCRIPTION, splitModel } from "./routing.js"
import { failureOf } from "./v1.js"

/**
 * A task call that waits for a child.
 * @typedef {object} Call
 * @property {any} part Its latest state.
 * @property {import("./routing.js").Run} [run]
 * @property {Promise<unknown>} [writes] Our changes of the stored part, in order.
 */

/** @type {import("./v1.js").FeatureV1} */
export function routingV1(instance, { client }) {
  if (instance.settings?.pool === false) return
  /** @type {Promise<string[]> | undefined} */
  let models
  const router = new Router(instance, {
    // The list is fixed until opencode disposes of this instance.
    models: () => {
      models ??= listModels(client).catch((error) => {
        models = undefined
        throw error
      })
      return models
    },
    resume: (run, text) => resume(instance, run, text),
  })
  const calls = new Calls(instance)
  /** The model of each session's latest prompt. @type {Map<string, string>} */
  const lastModel = new Map()
  /** @type {any} */
  let config

  if (instance.settings) instance.tools.pool_status = { description: STATUS_DESCRIPTION, args: {}, execute: () => router.status() }
  instance.hook("config", (value) => void (config = value))
  instance.hook("experimental.chat.messages.transform", (_, { messages }) => calls.mend(messages))
  instance.hook("chat.message", async (input, { message }) => {
    const { sessionID } = input
    const parent = (await instance.session(sessionID))?.parent
    // The task tool gives a message id, and always a model: only a command can have named that one.
    const named = input.messageID ? config?.command?.[calls.commandOf(sessionID)]?.model : input.model
    let model = router.runs.get(sessionID)?.model
    if (parent && !model && !named) {
      model = await router.route(sessionID, message.agent, lastModel.get(parent))
      calls.follow(router.runs.get(sessionID))
    }
    if (model) message.model = reference(model)
    lastModel.set(sessionID, `${message.model.providerID}/${message.model.modelID}`)
  })

  instance.onEvent(({ type, properties: { sessionID, part, status, error } }) => {
    const run = router.runs.get(sessionID)
    if (type === "message.part.updated" && part.type === "tool") {
      if (part.tool === "task") calls.see(part)
      if (part.state.time?.end) run?.toolEnded(part.id)
      else run?.toolRuns(part.id, { name: part.tool, timeout: part.state.input?.timeout })
    } else if (type === "session.status" && status.type === "retry") {
      run?.fail(failureOfRetry(status))
    } else if (type === "session.status" && status.type === "idle") {
      run?.idle()
      return calls.idle(sessionID)
    } else if (type === "session.error" && error && error.name !== "MessageAbortedError" && !run?.rescued) {
      run?.fail(failureOf(error))
    } else if (type === "session.deleted") {
      lastModel.delete(sessionID)
      return run?.stop()
    }
  })
}

/** @param {any} status A session's status of the type "retry". */
export function failureOfRetry({ action, message, attempt, next }) {
  return { kind: action?.reason, message, attempt, at: next }
}

/** @param {string} model */
export function reference(model) {
  const { providerID, id } = splitModel(model)
  return { providerID, modelID: id }
}

/**
 * @param {any} client
 * @returns {Promise<string[]>}
 */
export async function listModels(client) {
  const { data } = await client.config.providers({ throwOnError: true })
  return data.providers.flatMap((/** @type {any} */ provider) => Object.keys(provider.models).map((id) => `${provider.id}/${id}`))
}

/**
 * @param {import("./v1.js").InstanceV1} instance
 * @param {import("./routing.js").Run} run
 * @param {string} text
 */
async function resume(instance, { session, agent, model }, text) {
  const { info, parts } = await instance.http("post", `/session/${session}/message`, { agent, model: reference(model), parts: [{ type: "text", text }] })
  if (info.error && info.error.name !== "MessageAbortedError") return { failure: failureOf(info.error) }
  // Without a last word it was interrupted, or the user refused it a permission.
  if (info.error || !info.finish || parts.some((/** @type {any} */ part) => part.state?.status === "error")) return {}
  return { text: parts.findLast((/** @type {any} */ part) => part.type === "text")?.text ?? "" }
}

/** The parents' task calls, by the child's session. */
class Calls {
  /** @type {Map<string, Call>} */
  #calls = new Map()
  #instance

  /** @param {import("./v1.js").InstanceV1} instance */
  constructor(instance) {
    this.#instance = instance
  }

  /** @param {string} child */
  commandOf(child) {
    return this.#calls.get(child)?.part.state.input?.command
  }

  /** @param {any} part */
  see(part) {
    const { status, metadata } = part.state
    if (!metadata?.sessionId) return
    const call = this.#calls.get(metadata.sessionId)
    if (!call || call.part.id !== part.id) {
      if (status === "running" && (!call?.run || call.run.ended)) this.#calls.set(metadata.sessionId, { part })
      return
    }
    call.part = part
    // The user sees a task that goes on, not one that failed.
    if (status === "error" && call.run && !call.writes) this.#write(call, part, call.run)
  }

  /** @param {import("./routing.js").Run | undefined} run */
  follow(run) {
    const call = run && this.#calls.get(run.session)
    if (!run || !call) return
    call.run = run
    this.#instance.guard(async () => {
      const outcome = await run.outcome
      const { background } = call.part.state.metadata
      if (!run.rescued || background) this.#calls.delete(run.session)
      if (run.rescued && background && (outcome.text ?? outcome.error) !== undefined) await this.#report(call.part.sessionID, run.session, outcome)
    })
  }

  /**
   * Holds a parent's request until its rescued children have ended, and gives it their results.
   * @param {any[]} messages
   */
  async mend(messages) {
    for (const part of this.#calls.size ? messages.flatMap((message) => message.parts) : []) {
      const call = this.#calls.get(part.state?.metadata?.sessionId)
      if (!call?.run || call.part.id !== part.id || part.state.status === "completed") continue
      if (!call.writes) this.#write(call, structuredClone(part), call.run)
      part.state = await call.writes
      this.#calls.delete(call.run.session)
    }
  }

  /**
   * Stops the children that an idle session was waiting for. If one still runs, the user has interrupted its parent.
   * @param {string} session
   */
  async idle(session) {
    if (!this.#calls.get(session)?.run) this.#calls.delete(session)
    const waiting = [...this.#calls].filter(([, { part }]) => part.sessionID === session && !part.state.metadata?.background)
    for (const [child] of waiting) this.#calls.delete(child)
    await Promise.all(waiting.map(([, { run }]) => run?.stop()))
  }

  /**
   * Stores a failed call as running, and then with its real outcome.
   * @param {Call} call
   * @param {any} part
   * @param {import("./routing.js").Run} run
   */
  #write(call, part, run) {
    const { input, metadata, time } = part.state
    const title = input.description
    /** @param {object} state */
    const store = (state) => this.#instance.http("patch", `/session/${part.sessionID}/message/${part.messageID}/part/${part.id}`, { ...part, state }).catch(() => {}) // the session is gone
    call.writes = (async () => {
      await run.fate
      if (!run.rescued) return part.state
      await store({ status: "running", input, title, metadata, time: { start: time.start } })
      const { text, error } = await run.outcome
      const ended = { input, metadata: { ...metadata, model: reference(run.model) }, time: { start: time.start, end: Date.now() } }
      const state =
        text === undefined
          ? { ...ended, status: "error", error: error ?? "Task cancelled" }
          : { ...ended, status: "completed", title, output: envelope(run.session, { text }) }
      await store(state)
      return state
    })()
  }

  /**
   * Wakes the parent of a background task, as opencode would have.
   * @param {string} parent
   * @param {string} child
   * @param {import("./routing.js").Outcome} outcome
   */
  async #report(parent, child, outcome) {
    const { agent } = await this.#instance.http("get", `/session/${parent}`)
    await this.#instance.http("post", `/session/${parent}/prompt_async`, { agent, parts: [{ type: "text", synthetic: true, text: envelope(child, outcome) }] })
  }
}

/**
 * A task's result in opencode's own form.
 * @param {string} child
 * @param {import("./routing.js").Outcome} outcome
 */
function envelope(child, { text, error }) {
  const [state, tag] = text === undefined ? ["error", "task_error"] : ["completed", "task_result"]
  return `<task id="${child}" state="${state}">\n<${tag}>\n${text ?? error}\n</${tag}>\n</task>`
}
