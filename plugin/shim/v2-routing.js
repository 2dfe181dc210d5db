// The pool in opencode 2. A failed request is retried on another model within
// the same turn. Only a hang needs a new turn, whose result a wrapper around
// the subagent tool hands to the parent.
import { Router, STATUS_DESCRIPTION, splitModel } from "./routing.js"
import { failureOf } from "./v2.js"

/** opencode gives up after this attempt, whatever the retry hook says. */
const LAST_ATTEMPT = 11

/** @typedef {{named: boolean, run?: import("./routing.js").Run}} Call */

/** @type {import("./v2.js").FeatureV2} */
export async function routingV2(instance, ctx) {
  if (instance.settings?.pool === false) return
  const router = new Router(instance, {
    models: () => listModels(ctx),
    resume: (run, text) => resume(ctx, run, text),
  })
  /** The subagent calls under way, by the child's session. @type {Map<string, Call>} */
  const calls = new Map()
  /** The model of each session's latest request. @type {Map<string, string>} */
  const lastModel = new Map()

  await ctx.tool.transform((/** @type {any} */ tools) => {
    tools.update("subagent", (/** @type {any} */ tool) => void (tool.execute = wrap(instance, ctx, calls, tool.execute)))
    if (!instance.settings) return
    tools.add({
      name: "pool_status",
      description: STATUS_DESCRIPTION,
      input: { type: "object", properties: {} },
      options: { codemode: false },
      execute: async () => ({ content: await router.status() }),
    })
  })

  await ctx.session.hook("context", (/** @type {any} */ { sessionID, model, messages }) =>
    instance.guard(() => {
      lastModel.set(sessionID, nameOf(model))
      for (const run of router.runs.values()) if (run.rescued) correctReport(messages, run.session)
    }),
  )

  await ctx.session.hook("prompt", (/** @type {any} */ { sessionID }) =>
    instance.guard(async () => {
      if (router.runs.has(sessionID) || !(await instance.session(sessionID))?.parent) return
      const child = await ctx.session.get({ sessionID })
      const parent = nameOf((await ctx.session.get({ sessionID: child.parentID })).model) || lastModel.get(child.parentID)
      const call = calls.get(sessionID)
      if (call ? call.named : await hasNamedModel(ctx, child, parent)) return
      const model = await router.route(sessionID, child.agent, parent)
      if (call) call.run = router.runs.get(sessionID)
      if (model) await ctx.session.switchModel({ sessionID, model: splitModel(model) })
    }),
  )

  await ctx.session.hook("retry", (/** @type {any} */ event) =>
    instance.guard(async () => {
      const { sessionID, attempt, error, decision } = event
      const run = router.runs.get(sessionID)
      if (!run || run.model !== nameOf(event.model)) return
      // The turn then fails, and the move starts a new one.
      if (attempt >= LAST_ATTEMPT) return void (event.decision = { retry: false })
      const move = await run.redirect({ ...failureOf(error), attempt: decision.retry ? attempt - 1 : 0 })
      if (move.error) event.decision = { retry: false }
      if (!move.model) return
      await ctx.session.switchModel({ sessionID, model: splitModel(move.model) })
      event.decision = { retry: true, delay: 0 }
    }),
  )

  instance.onEvent(({ type, data }) => {
    if (type === "session.deleted") lastModel.delete(data.sessionID)
    const run = router.runs.get(data.sessionID)
    if (!run) return
    switch (type) {
      case "session.tool.input.started":
        return run.toolRuns(data.id, { name: data.name })
      case "session.tool.called":
        return run.toolRuns(data.id, { timeout: data.input?.timeout })
      case "session.tool.success":
      case "session.tool.failed":
        return run.toolEnded(data.id)
      case "session.execution.failed":
        if (!run.rescued) run.fail(failureOf(data.error))
        return run.idle()
      case "session.execution.succeeded":
      case "session.execution.interrupted":
        return run.idle()
      case "session.deleted":
        return run.end()
    }
  })
}

/**
 * @param {any} ctx
 * @returns {Promise<string[]>}
 */
export async function listModels(ctx) {
  return itemsOf(await ctx.model.list()).map(nameOf)
}

/** @param {any} model */
function nameOf(model) {
  return model ? `${model.providerID}/${model.id}` : ""
}

/**
 * @param {any} list
 * @returns {any[]}
 */
function itemsOf(list) {
  return list.data ?? list
}

/**
 * Reports whether a child was created with a model that somebody named. Any other child has its agent's model or its
 * parent's.
 * @param {any} ctx
 * @param {any} child
 * @param {string | undefined} parent
 */
async function hasNamedModel(ctx, { agent, model }, parent) {
  if (!model || nameOf(model) === parent) return false
  return nameOf(model) !== nameOf(itemsOf(await ctx.agent.list()).find(({ id }) => id === agent)?.model)
}

/**
 * @param {any} ctx
 * @param {import("./routing.js").Run} run
 * @param {string} text
 */
async function resume(ctx, run, text) {
  const sessionID = run.session
  await ctx.session.wait({ sessionID })
  await ctx.session.switchModel({ sessionID, model: splitModel(run.model) })
  if (run.ended) return {}
  await ctx.session.prompt({ sessionID, text })
  await ctx.session.wait({ sessionID })
  const { outcome } = await ctx.session.get({ sessionID })
  const last = itemsOf(await ctx.session.context({ sessionID })).findLast((message) => message.type === "assistant")
  if (outcome === "failed") return { failure: failureOf(last?.error ?? { message: "its turn failed" }) }
  if (outcome !== "succeeded") return {}
  return { text: last.content.flatMap((/** @type {any} */ part) => (part.type === "text" && part.text) || []).join("\n\n") }
}

/**
 * @param {import("./v2.js").InstanceV2} instance
 * @param {any} ctx
 * @param {Map<string, Call>} calls
 * @param {(input: any, context: any) => Promise<any>} execute
 */
function wrap(instance, ctx, calls, execute) {
  return async (/** @type {any} */ input, /** @type {any} */ context) => {
    /** @type {Call} */
    const call = { named: Boolean(input.model) }
    let child = ""
    // This comes before the child's prompt.
    const progress = (/** @type {any} */ update) => {
      if (update.sessionID) {
        child = update.sessionID
        calls.set(child, call)
      }
      return context.progress(update)
    }
    const stop = () => instance.guard(() => call.run?.stop())
    try {
      const result = await execute(input, { ...context, progress })
      const { run } = call
      if (run && result.output?.status === "running") instance.guard(() => report(ctx, context.sessionID, input.description, run))
      return result
    } catch (failure) {
      if (context.signal?.aborted) stop()
      context.signal?.addEventListener("abort", stop)
      const { text, error } = (await call.run?.outcome) ?? {}
      if (text === undefined) throw error ? new Error(error) : failure
      const metadata = { sessionID: child, status: "completed" }
      return { output: { ...metadata, output: text }, content: envelope(child, { text }), metadata }
    } finally {
      context.signal?.removeEventListener("abort", stop)
      calls.delete(child)
    }
  }
}

/**
 * Wakes the parent of a background subagent with the result of a turn that opencode does not wait for.
 * @param {any} ctx
 * @param {string} parent
 * @param {string} description
 * @param {import("./routing.js").Run} run
 */
async function report(ctx, parent, description, run) {
  const outcome = await run.outcome
  if ((outcome.text ?? outcome.error) !== undefined) await ctx.session.synthetic({ sessionID: parent, description, text: envelope(run.session, outcome) })
}

/**
 * Rewrites opencode's report that a background subagent was cancelled, when it was only moved. The parent would start
 * the task again.
 * @param {any[]} messages
 * @param {string} child
 */
function correctReport(messages, child) {
  for (const part of messages.flatMap((message) => message.content)) {
    if (part.text?.startsWith(`<subagent sessionID="${child}" state="cancelled"`)) {
      part.text = `<subagent sessionID="${child}" state="running">\nIt goes on with another model. You will be notified when it finishes.\n</subagent>`
    }
  }
}

/**
 * A subagent's result in opencode's own form.
 * @param {string} child
 * @param {import("./routing.js").Outcome} outcome
 */
function envelope(child, { text, error }) {
  return `<subagent sessionID="${child}" state="${text === undefined ? "error" : "completed"}">\n${text ?? error}\n</subagent>`
}
