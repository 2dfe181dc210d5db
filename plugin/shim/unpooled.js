// Two kinds of child session that get no slot could reach a provider that the user did not
// choose, and are put on their parent's model: lacode's own, which would get opencode's
// default model, and in opencode 2 a resumed subagent, which keeps the slot that it once had.
// These hooks run after routing's, and also while the pool is off and routing is not loaded.
import { splitModel } from "./routing.js"

/**
 * @param {import("./instance.js").Instance} instance
 * @param {string} session
 */
const isOnSlot = (instance, session) => Boolean(instance.hub.recall(`run ${session}`))

/** @type {import("./v1.js").FeatureV1} */
export function unpooledV1(instance) {
  if (instance.settings?.context_map === false) return
  /** @type {any} */
  let config
  instance.hook("config", (value) => void (config = value))
  instance.hook("chat.message", async ({ sessionID }, { message }) => {
    const child = await instance.session(sessionID)
    if (!child?.own || isOnSlot(instance, sessionID) || config?.agent?.[message.agent]?.model) return
    const [last] = await instance.http("get", `/session/${child.parent}/message?limit=1`)
    // A prompt holds its model as an object, and an answer as two fields.
    const { providerID, modelID } = last.info.model ?? last.info
    message.model = { providerID, modelID }
  })
}

/** @type {import("./v2.js").FeatureV2} */
export async function unpooledV2(instance, ctx) {
  /** @param {any} model */
  const nameOf = (model) => (model ? `${model.providerID}/${model.id}` : undefined)
  /** @param {any} list */
  const itemsOf = (list) => /** @type {any[]} */ (list.data ?? list)
  /** @param {string} sessionID */
  const lastModel = async (sessionID) => nameOf(itemsOf(await ctx.session.context({ sessionID })).findLast(({ type }) => type === "assistant")?.model)

  await ctx.session.hook("prompt", (/** @type {any} */ { sessionID }) =>
    instance.guard(async () => {
      const { parent, own } = (await instance.session(sessionID)) ?? {}
      if (!parent || isOnSlot(instance, sessionID) || (!own && instance.settings?.pool !== false)) return
      const child = await ctx.session.get({ sessionID })
      if (!own) {
        const model = nameOf(child.model)
        const resumed = model && model === (await lastModel(sessionID))
        if (!resumed || (await instance.request("pool.lists", { model })) === false) return
      }
      const agent = itemsOf(await ctx.agent.list()).find(({ id }) => id === child.agent)
      const chosen = nameOf(agent?.model) ?? nameOf((await ctx.session.get({ sessionID: parent })).model) ?? (await lastModel(parent))
      if (chosen) await ctx.session.switchModel({ sessionID, model: splitModel(chosen) })
    }),
  )
}
