// opencode 2: reports edits, and runs the cartographer's session.
import { settled } from "./routing.js"
import { edits, pathsOf } from "./tools.js"

/** @type {import("./v2.js").FeatureV2} */
export const mapV2 = async (instance, ctx) => {
  /** The cartographers at work, with the cause of each one's failure. @type {Map<string, string | undefined>} */
  const running = new Map()

  instance.onEvent(({ type, data }) => {
    if (type === "session.step.ended" && data.files?.length) instance.emit("edited", { session: data.sessionID, files: data.files })
    if (type === "session.step.failed" && running.has(data.sessionID)) running.set(data.sessionID, data.error?.message)
  })
  await ctx.tool.hook("execute.after", (/** @type {any} */ { tool, status, sessionID, input }) => {
    if (edits(tool) && status === "completed") instance.emit("edited", { session: sessionID, files: pathsOf(instance, input) })
    if (tool === "shell") instance.emit("shell", { session: sessionID })
  })
  instance.onClose(() => {
    instance.forget(`map ${instance.directory}`)
    // The next opencode would resume them unasked, beside its own run.
    return Promise.allSettled([...running.keys()].map((sessionID) => ctx.session.interrupt({ sessionID })))
  })

  instance.onCall("map.create", async ({ parent, agent, title }) => {
    const { id } = await ctx.session.create({ parentID: parent, agent, title, metadata: { lacode: "map" } })
    return { session: id }
  })
  instance.onCall("map.prompt", async ({ session: sessionID, text }) => {
    running.set(sessionID, undefined)
    try {
      await ctx.session.prompt({ sessionID, text })
      await ctx.session.wait({ sessionID })
      const moved = await settled(instance, sessionID)
      if (moved.error) return { failure: moved.error }
      const { outcome } = await ctx.session.get({ sessionID })
      return outcome === "succeeded" ? {} : { failure: running.get(sessionID) ?? `its session ${outcome}` }
    } finally {
      running.delete(sessionID)
    }
  })
  instance.onCall("map.log", ({ message }) => console.info(message))
}
