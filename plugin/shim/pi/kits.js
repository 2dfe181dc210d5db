// Adds what `lacode kit on --session` has given a session to its system prompt, for one turn at a time.

/** @param {import("./session.js").Session} session */
export function attachKits(session) {
  session.pi.on("before_agent_start", async (/** @type {any} */ event) => {
    try {
      const text = await session.kitText()
      if (!text) return undefined
      // omp's prompt is a list of sections, and pi's one text.
      const { systemPrompt } = event
      return { systemPrompt: Array.isArray(systemPrompt) ? [...systemPrompt, text] : `${systemPrompt}\n\n${text}` }
    } catch {
      return undefined // the turn goes on as it would without lacode
    }
  })
}
