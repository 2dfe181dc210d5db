// Tool calls as the guard and the context map see them, in either opencode.
import { realpathSync } from "node:fs"
import { homedir } from "node:os"
import { basename, dirname, isAbsolute, join, resolve } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"

/**
 * How often, and how far apart, a call of the cartographer's is checked again when the child is slow or restarting. No
 * user waits for it.
 */
const CONFINED_RETRIES = { count: 12, ms: 500 }
const UNCHECKED = "lacode could not check this call, so it was not run. Try it again in a moment."

/** @param {string} tool */
export function edits(tool) {
  return ["edit", "write", "multiedit", "patch", "apply_patch"].includes(tool)
}

/** @param {string} tool */
function reads(tool) {
  return ["read", "glob", "grep", "list"].includes(tool)
}

/**
 * The files that a call names, as absolute paths, in the way that opencode will open them.
 * @param {import("./instance.js").Instance} instance
 * @param {any} args
 * @returns {string[]}
 */
export function pathsOf({ directory, adapter }, args) {
  /** @param {string} path */
  const absolute = (path) => (adapter.generation > 1 && /^~(\/|$)/.test(path) ? join(homedir(), path.slice(1)) : resolve(directory, path))
  // Only a line feed ends a line of a patch.
  const lines = typeof args?.patchText === "string" ? args.patchText.split("\n") : []
  const patched = lines.flatMap((/** @type {string} */ line) => /^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/s.exec(line)?.[1].trim() ?? [])
  const named = [args?.filePath, args?.path].filter((path) => typeof path === "string")
  // opencode 1 opens an absolute path as it is, so a ".." after a link leaves the folder that it seems to be in.
  return [...named.map((path) => (adapter.generation === 1 && isAbsolute(path) ? path : absolute(path))), ...patched.map(absolute)]
}

/**
 * Asks Go about a call that the plan's guard could refuse. Without an answer, it refuses whatever Go might have.
 * @param {import("./instance.js").Instance} instance
 * @param {any} guard
 * @param {{agent: string | undefined, tool: string, args: any}} call
 * @returns {Promise<string | undefined>} The message with which to refuse it.
 */
export async function refusal(instance, guard, { agent, tool, args }) {
  const confined = Boolean(guard?.confined) && agent === guard.confined
  if (!confined && !guard?.enforce && !(guard?.map_dir && edits(tool))) return undefined
  const paths = pathsOf(instance, args)
  const ask = () => instance.request("guard", { guard, call: { agent, tool, paths } })
  let verdict = await ask()
  for (let retry = 0; confined && typeof verdict !== "string" && retry < CONFINED_RETRIES.count; retry++) {
    await sleep(CONFINED_RETRIES.ms)
    verdict = await ask()
  }
  if (typeof verdict === "string") return verdict
  // Other work goes on as it would without lacode.
  const inMap = paths.some((path) => isInMap(guard, path))
  const delegated = guard.enforce && agent === "build" && reads(tool) && !inMap
  return (confined && !reads(tool)) || (edits(tool) && inMap) || delegated ? UNCHECKED : undefined
}

/**
 * @param {any} guard
 * @param {string} path
 */
function isInMap(guard, path) {
  if (!guard.map_dir) return false
  return `${resolve(path)}/`.includes("/.opencode/context/") || `${realPath(path)}/`.startsWith(`${realPath(guard.map_dir)}/`)
}

/**
 * Follows the links in as much of a path as exists.
 * @param {string} path
 * @returns {string}
 */
function realPath(path) {
  try {
    return realpathSync(path)
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path))
  }
}

/**
 * @param {any} plan
 * @param {import("./hub.js").Session | undefined} session
 * @returns {string}
 */
export function standingRule(plan, session) {
  if (!plan || !session || (session.agent && session.agent === plan.guard.confined)) return ""
  return session.parent ? plan.child_rule : plan.root_rule
}
