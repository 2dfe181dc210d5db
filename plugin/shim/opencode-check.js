// `lacode pool check` in either opencode. It holds the run's prompt back, and meanwhile
// gives the task to one child session for each slot, as a real subagent would get it.
import { NOT_THE_NOTE, endCheck, readsTheNote, tryNextSlot } from "./check.js"
import { splitModel } from "./routing.js"
import { Refusal, failureOf as failureOfV1 } from "./v1.js"
import { failureOfRetry, listModels as listModelsV1, reference } from "./v1-routing.js"
import { failureOf as failureOfV2 } from "./v2.js"
import { listModels as listModelsV2 } from "./v2-routing.js"

/** The subagent that runs each trial. It has few tools, and some providers refuse it for that. */
const CHILD = { agent: "explore-fast", title: "Pool check" }

/**
 * @param {import("./instance.js").Instance} instance
 * @param {object} driver
 * @param {() => Promise<string[]>} driver.models
 * @param {(model: string, task: string) => Promise<object | undefined>} driver.run
 * @param {() => Promise<unknown>} driver.removeSessions
 */
async function checkEverySlot(instance, { models, run, removeSessions }) {
  await instance.guard(async () => {
    instance.emit("pool.models", { models: await models() })
    for (let more = true; more; ) more = await tryNextSlot(instance, run)
  })
  await instance.guard(removeSessions)
  return endCheck(instance)
}

/** @type {import("./v1.js").FeatureV1} */
export function checkV1(instance, { client }) {
  let root = ""
  /** What to call at a session's first retry. @type {Map<string, (failure: object) => void>} */
  const onRetry = new Map()
  instance.onEvent(({ type, properties: { sessionID, status } }) => {
    if (type === "session.status" && status.type === "retry") onRetry.get(sessionID)?.(failureOfRetry(status))
  })
  instance.hook("tool.execute.before", ({ tool }, { args }) => {
    if (!readsTheNote(instance.directory, tool, args)) throw new Refusal(NOT_THE_NOTE)
  })

  /** @type {(model: string, text: string) => Promise<object | undefined>} */
  const run = async (model, text) => {
    // opencode's task tool takes these from a subagent too.
    const permission = ["todowrite", "task"].map((name) => ({ permission: name, pattern: "*", action: "deny" }))
    const { id } = await instance.http("post", "/session", { ...CHILD, parentID: root, permission })
    const retried = new Promise((resolve) => onRetry.set(id, resolve))
    const replied = instance.http("post", `/session/${id}/message`, { agent: CHILD.agent, model: reference(model), parts: [{ type: "text", text }] })
    const failure = await Promise.race([retried, replied.then(({ info }) => info.error && failureOfV1(info.error))])
    if (failure) await instance.adapter.abort(id)
    return failure
  }
  instance.hook("chat.message", ({ sessionID }) => {
    if (root) return undefined
    root = sessionID
    return checkEverySlot(instance, { models: () => listModelsV1(client), run, removeSessions: () => instance.http("delete", `/session/${root}`) })
  })
}

/** @type {import("./v2.js").FeatureV2} */
export async function checkV2(instance, ctx) {
  let root = ""
  /** @type {Map<string, object>} */
  const failures = new Map()
  await ctx.session.hook("retry", (/** @type {any} */ event) => {
    failures.set(event.sessionID, failureOfV2(event.error))
    event.decision = { retry: false }
  })
  await ctx.tool.hook("execute.before", (/** @type {any} */ { tool, input }) => {
    if (!readsTheNote(instance.directory, tool, input)) throw new Error(NOT_THE_NOTE)
  })

  /** @type {(model: string, text: string) => Promise<object | undefined>} */
  const run = async (model, text) => {
    const { id: sessionID } = await ctx.session.create({ ...CHILD, parentID: root, model: splitModel(model) })
    await ctx.session.prompt({ sessionID, text })
    await ctx.session.wait({ sessionID })
    const { outcome } = await ctx.session.get({ sessionID })
    return outcome === "succeeded" ? undefined : (failures.get(sessionID) ?? { kind: "lacode", message: `its session ${outcome}` })
  }
  await ctx.session.hook("prompt", (/** @type {any} */ { sessionID }) => {
    if (root) return undefined
    root = sessionID
    // A session that is left behind would be resumed by the user's next opencode.
    return checkEverySlot(instance, { models: () => listModelsV2(ctx), run, removeSessions: () => ctx.session.remove({ sessionID: root }) })
  })
}
