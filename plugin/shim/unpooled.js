// While the pool is off, routing is not loaded. Two kinds of child session could then
// still reach a provider that the user did not choose, and are put on their parent's model:
// lacode's own, which would get opencode's default model, and in opencode 2 a resumed
// subagent, which keeps the slot that it was once given.
import { splitModel } from "./routing.js"

/** @type {import("./v1.js").FeatureV1} */
export function unpooledV1(instance) {
  if (instance.settings?.pool !== false || !instance.settings.context_map) return
  /** @type {any} */
  let config
  instance.hook("config", (value) => void (config = value))
  instance.hook("chat.message", async ({ sessionID }, { message }) => {
    const child = await instance.session(sessionID)
    if (!child?.own || config?.agent?.[message.agent]?.model) return
    const [last] = await instance.http("get", `/session/${child.parent}/message?limit=1`)
    // A prompt holds its model as an object, and an answer as two fields.
    const { providerID, modelID } = last.info.model ?? last.info
    message.model = { providerID, modelID }
  })
}

/** @type {import("./v2.js").FeatureV2} */
export async function unpooledV2(instance, ctx) {
  if (instance.settings?.pool !== false) return
  /** @param {any} model */
  const nameOf = (model) => (model ? `${model.providerID}/${model.id}` : undefined)
  /** @param {any} list */
  const itemsOf = (list) => /** @type {any[]} */ (list.data ?? list)
  /** @param {string} sessionID */
  const lastModel = async (sessionID) => nameOf(itemsOf(await ctx.session.context({ sessionID })).findLast(({ type }) => type === "assistant")?.model)

  await ctx.session.hook("prompt", (/** @type {any} */ { sessionID }) =>
    instance.guard(async () => {
      const { parent, own } = (await instance.session(sessionID)) ?? {}
      if (!parent) return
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
