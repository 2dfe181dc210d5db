// What kits need of a running opencode: the text that one session was given, and the questions of a kit's agents.
import { withQuestions } from "./kit-rules.js"

/** A kit's file has opencode 1's names, which opencode 2 translates. @type {Record<string, string>} */
const V2_ACTIONS = { bash: "shell", task: "subagent" }

/** @type {import("./v1.js").FeatureV1} */
export const kitsV1 = (instance) => {
  instance.hook("config", (config) => {
    const global = rulesOf(config.permission)
    for (const [name, agent] of Object.entries(config.agent ?? {})) {
      const rules = withQuestions([...global, ...rulesOf(agent.permission)], (action) => action)?.slice(global.length)
      if (!rules) continue
      // opencode 1 gives the question tool only to its own primary agents, and lets the user's rules take it away.
      if (agent.mode === "primary") rules.unshift(...questionRule(global))
      // The objects are replaced and not changed, since opencode shares them between directories.
      config.agent = { ...config.agent, [name]: { ...agent, permission: permissionOf(rules) } }
    }
  })
  instance.hook("experimental.chat.system.transform", async ({ sessionID }, { system }) => {
    if (!sessionID || system[0]?.startsWith("You are a title generator")) return
    const text = await instance.request("kits", { session: sessionID })
    // Some providers refuse a second system message.
    if (text) system.push([...system.splice(-1), text].join("\n\n"))
  })
}

/** @type {import("./v2.js").FeatureV2} */
export const kitsV2 = async (instance, ctx) => {
  const transform = (/** @type {any} */ agents) => {
    for (const { id, permissions } of agents.list()) {
      const rules = withQuestions(permissions, (action) => V2_ACTIONS[action] ?? action)
      if (rules) agents.update(id, (/** @type {any} */ agent) => void (agent.permissions = JSON.parse(JSON.stringify(rules))))
    }
  }
  /** Only a transform that is added after setup sees the user's agents and rules. @type {Promise<unknown> | undefined} */
  let added
  await ctx.session.hook("prompt", () => instance.guard(() => (added ??= ctx.agent.transform(transform))))
  await ctx.session.hook("context", (/** @type {any} */ { sessionID, system }) =>
    instance.guard(async () => {
      const text = await instance.request("kits", { session: sessionID })
      if (text) system.push({ type: "text", text })
    }),
  )
}

/**
 * Allows the question tool, unless one of the user's rules is about it.
 * @param {import("./kit-rules.js").Rule[]} global
 */
function questionRule(global) {
  const effect = global.findLast(({ action }) => action === "question" || action === "*")?.effect ?? "allow"
  return [{ action: "question", resource: "*", effect }]
}

/**
 * Reads opencode 1's permission, in which a bare effect stands for every name.
 * @param {any} permission
 * @returns {import("./kit-rules.js").Rule[]}
 */
function rulesOf(permission) {
  const entries = (/** @type {any} */ value) => Object.entries(typeof value === "string" ? { "*": value } : (value ?? {}))
  return entries(permission).flatMap(([action, patterns]) => entries(patterns).map(([resource, effect]) => ({ action, resource, effect })))
}

/**
 * Writes rules in opencode 1's form, where the order of keys is the order of rules.
 * @param {import("./kit-rules.js").Rule[]} rules
 */
function permissionOf(rules) {
  /** @type {Record<string, Record<string, string>>} */
  const actions = {}
  for (const { action, resource, effect } of rules) {
    actions[action] ??= {}
    delete actions[action][resource] // a repeated rule counts in its last place
    actions[action][resource] = effect
  }
  // Some permissions take only a bare effect.
  return Object.fromEntries(Object.entries(actions).map(([action, patterns]) => [action, Object.keys(patterns).join() === "*" ? patterns["*"] : patterns]))
}
