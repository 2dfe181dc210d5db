// Tool calls as the guard and the context map see them, in either host.
import { resolve } from "node:path"

/** @param {string} tool */
export function edits(tool) {
  return ["edit", "write", "multiedit", "patch", "apply_patch"].includes(tool)
}

/**
 * The files that a call names, as absolute paths.
 * @param {string} directory
 * @param {any} args
 * @returns {string[]}
 */
export function pathsOf(directory, args) {
  const patched = [...String(args?.patchText ?? "").matchAll(/^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm)]
  return [args?.filePath, args?.path, ...patched.map((match) => match[1].trim())]
    .filter((path) => typeof path === "string")
    .map((path) => resolve(directory, path))
}

/**
 * Asks Go about a call that the plan's guard could refuse.
 * @param {import("./instance.js").Instance} instance
 * @param {any} guard
 * @param {{agent: string | undefined, tool: string, args: any}} call
 * @returns {Promise<string | undefined>} The message with which to refuse it.
 */
export async function refusal(instance, guard, { agent, tool, args }) {
  if (!guard?.enforce && !(guard?.map_dir && (edits(tool) || agent === guard.confined))) return undefined
  return instance.request("guard", { guard, call: { agent, tool, paths: pathsOf(instance.directory, args) } })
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
