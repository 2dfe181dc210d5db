// Loads before lacode.js, and notes in ~/events the time of each finish and of each request for a permission.
// In pi that is the start of the call, since a guard that asks keeps later handlers of tool_call waiting.
import { appendFileSync } from "node:fs"

export default function (pi) {
  const note = () => void setTimeout((at) => appendFileSync(`${process.env.HOME}/events`, `${at}\n`), 50, Date.now())
  for (const name of "pi" in pi ? ["agent_end", "tool_approval_requested"] : ["agent_settled", "tool_execution_start"]) pi.on(name, note)
}
