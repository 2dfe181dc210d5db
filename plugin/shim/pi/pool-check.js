// `lacode pool check` in pi and omp. Each run of the agent tries one slot, with the prompt that the command gave it.
import { NOT_THE_NOTE, endCheck, readsTheNote, tryNextSlot } from "../check.js"
import { failureForPool } from "./failures.js"
import { openLine, switchTo } from "./pool-line.js"

/** @param {any} pi */
export function attachCheck(pi) {
  /** @type {(failure: object | undefined) => void} */
  let endTrial = () => {}
  /** @type {any} */
  let response

  // The prompt goes out once this resolves, which it does only on a slot.
  pi.on("session_start", (/** @type {any} */ _, /** @type {any} */ ctx) => new Promise((sendPrompt) => {
    const line = openLine(pi, ctx)
    /** @param {string} model */
    const run = async (model) => {
      await switchTo(pi, ctx, model)
      sendPrompt(undefined)
      return new Promise((resolve) => (endTrial = resolve))
    }
    tryNextSlot(line, run).then((tried) => (tried ? undefined : endCheck(line))).finally(() => process.exit())
  }))
  pi.on("after_provider_response", (/** @type {any} */ latest) => void (response = latest))
  pi.on("message_end", (/** @type {any} */ { message }) => {
    if (message.role !== "assistant" || message.stopReason === "toolUse") return undefined
    endTrial(["error", "aborted"].includes(message.stopReason) ? failureForPool(message, response) : undefined)
    // This keeps the agent from a retry, and from an exit before Go has the result.
    return new Promise(() => {})
  })
  pi.on("session_shutdown", () => new Promise(() => {}))
  pi.on("tool_call", (/** @type {any} */ { toolName, input }, /** @type {any} */ ctx) =>
    readsTheNote(ctx.cwd, toolName, input) ? undefined : { block: true, reason: NOT_THE_NOTE })
}
