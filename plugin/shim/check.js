// The shim's part in `lacode pool check`, which starts an agent only to try the pool's slots in it.
import { realpathSync } from "node:fs"
import { resolve } from "node:path"
import { within } from "./child.js"

export const IS_CHECK = Boolean(process.env.LACODE_POOL_CHECK)
export const NOT_THE_NOTE = "Only note.txt may be read here."

/** How long to wait for Go. It may be slow on a cold disk, and no user waits for this agent. */
const ANSWER_MS = 10_000
/** How long one trial may take. omp repeats a limited request silently for up to a minute. */
const TRIAL_MS = 90_000

/** @typedef {{request: (name: string, data: object, patience: number) => Promise<any>}} Asker */

/**
 * Asks Go for the next slot, and runs the task on it.
 * @param {Asker} go
 * @param {(model: string, task: string) => Promise<object | undefined>} run Resolves to the failure, if there is one.
 * @returns {Promise<boolean>} False if no slot was left.
 */
export async function tryNextSlot(go, run) {
  const { model, task } = (await go.request("check.next", {}, ANSWER_MS)) ?? {}
  if (!model) return false
  const began = performance.now()
  const ended = run(model, task).catch((error) => ({ kind: "lacode", message: String(error) }))
  const { failure } = (await within(TRIAL_MS, ended.then((found) => ({ failure: found })))) ?? { failure: { hung: true } }
  return Boolean(await go.request("check.tried", { model, failure, seconds: (performance.now() - began) / 1000 }, ANSWER_MS))
}

/**
 * Tells Go that the check is over. The promise never resolves, which keeps the agent from sending its own prompt to any model.
 * @param {Asker} go
 * @returns {Promise<never>}
 */
export async function endCheck(go) {
  await go.request("check.done", {}, ANSWER_MS)
  return new Promise(() => {})
}

/**
 * Reports whether a tool call only reads the task's file. Any other could send something of the user's to the provider.
 * @param {string} directory
 * @param {string} tool
 * @param {any} args
 */
export function readsTheNote(directory, tool, args) {
  const paths = [args?.filePath, args?.path].filter((path) => path !== undefined)
  try {
    return tool === "read" && paths.length > 0 && paths.every((path) => realpathSync(resolve(directory, path)) === realpathSync(resolve(directory, "note.txt")))
  } catch {
    return false
  }
}
