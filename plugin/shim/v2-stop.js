// The user's stop of a subagent in the background. opencode 2 reports that to the parent, which would start a turn of it.
import { within } from "./child.js"

/** How long the report may take to wake the parent. */
const WAKE_MS = 3000

/** @type {import("./v2.js").FeatureV2} */
export async function stopV2(instance, ctx) {
  /** What holds back the next model request of each parent. @type {Map<string, () => Promise<unknown>>} */
  const holds = new Map()
  await ctx.session.hook("context", async (/** @type {any} */ { sessionID }) => void (await holds.get(sessionID)?.()))

  instance.onCall("abort", async ({ session, parent }) => {
    if (!parent) return void (await instance.adapter.abort(session))
    const woken = new Promise((resolve) =>
      holds.set(parent, () => {
        const stopped = within(WAKE_MS, instance.adapter.abort(parent)).catch((error) => instance.fault(error))
        resolve(stopped)
        return stopped
      }),
    )
    try {
      const { interrupted } = await ctx.session.interrupt({ sessionID: session })
      if (interrupted) await within(WAKE_MS, woken)
    } finally {
      holds.delete(parent)
    }
  })
}
