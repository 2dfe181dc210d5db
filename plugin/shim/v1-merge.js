// opencode 1: shows its config to Go, and makes the additions that Go plans.
import { refusal, standingRule } from "./tools.js"
import { Refusal } from "./v1.js"

/** @type {import("./v1.js").FeatureV1} */
export const mergeV1 = (instance) => {
  /** @type {any} */
  let plan
  /** The agent of each running turn, which the tool hooks do not name. @type {Map<string, string>} */
  const agents = new Map()

  instance.hook("config", async (config) => {
    plan = await instance.request("merge", { config: describe(config) })
    if (!plan) return
    apply(config, plan)
    instance.remember(`map ${instance.directory}`, "map.watch", { on: Boolean(plan.guard.map_dir) })
  })
  instance.hook("experimental.chat.system.transform", async ({ sessionID }, { system }) => {
    if (system[0]?.startsWith("You are a title generator")) return
    const rule = standingRule(plan, await instance.session(sessionID))
    // Some providers refuse a second system message.
    if (rule) system.push([...system.splice(-1), rule].join("\n\n"))
  })
  instance.hook("chat.params", ({ sessionID, agent }) => {
    if (agent !== "title") agents.set(sessionID, agent)
  })
  instance.onEvent(({ type, properties }) => {
    if (type === "session.deleted") agents.delete(properties.sessionID)
  })
  instance.hook("tool.execute.before", async ({ tool, sessionID }, { args }) => {
    const agent = agents.get(sessionID) ?? (await instance.session(sessionID))?.agent
    // A call of a denied tool arrives as a call of "invalid".
    const message = await refusal(instance, plan?.guard, { agent, tool: tool === "invalid" ? args?.tool : tool, args })
    if (message) throw new Refusal(message)
  })
}

/** @param {any} config */
function describe(config) {
  const agents = Object.entries(config.agent ?? {}).map(([name, agent]) => {
    const { description, prompt, mode, model, disable, permission } = agent
    return [name, { description, prompt, mode, model, disabled: disable, rules: rulesOf(permission) }]
  })
  const whitelists = Object.entries(config.provider ?? {}).filter(([, provider]) => provider.whitelist)
  return {
    rules: rulesOf(config.permission),
    agents: Object.fromEntries(agents),
    commands: Object.keys(config.command ?? {}),
    whitelists: Object.fromEntries(whitelists.map(([name, provider]) => [name, provider.whitelist])),
  }
}

/**
 * Expands a bare effect, which stands for every name at either level of a permission.
 * @param {any} value
 * @returns {Record<string, any>}
 */
function spelledOut(value) {
  return typeof value === "string" ? { "*": value } : (value ?? {})
}

/** @param {any} permission */
function rulesOf(permission) {
  return Object.entries(spelledOut(permission)).flatMap(([action, patterns]) =>
    Object.entries(spelledOut(patterns)).map(([resource, effect]) => ({ action, resource, effect })),
  )
}

/**
 * Adds a plan to opencode's config. It replaces objects and changes none, since opencode shares them between
 * directories.
 * @param {any} config
 * @param {any} plan
 */
function apply(config, plan) {
  for (const [name, { rules, ...fields }] of Object.entries(plan.agents)) {
    const theirs = config.agent?.[name]
    config.agent = { ...config.agent, [name]: { ...theirs, ...fields, permission: withRules(rules ?? [], theirs?.permission) } }
  }
  for (const [name, command] of Object.entries(plan.commands)) config.command = { ...config.command, [name]: { ...command, subtask: true } }
  for (const [name, ids] of Object.entries(plan.whitelists)) {
    const theirs = config.provider[name]
    config.provider = { ...config.provider, [name]: { ...theirs, whitelist: [...theirs.whitelist, ...ids] } }
  }
}

/**
 * @param {{action: string, resource: string, effect: string}[]} rules
 * @param {any} permission
 */
function withRules(rules, permission) {
  /** @type {Record<string, Record<string, string>>} */
  const ours = {}
  for (const { action, resource, effect } of rules) (ours[action] ??= {})[resource] = effect
  const theirs = Object.entries(spelledOut(permission)).map(([action, patterns]) => [
    action,
    ours[action] ? before(ours[action], spelledOut(patterns)) : patterns,
  ])
  // Some permissions take only a bare effect.
  const merged = Object.entries(before(ours, Object.fromEntries(theirs)))
  return Object.fromEntries(merged.map(([action, patterns]) => [action, Object.keys(patterns).join() === "*" ? patterns["*"] : patterns]))
}

/**
 * Puts our rules before theirs. The order of keys is the order of rules, so theirs keep both their values and their
 * order.
 * @param {Record<string, any>} ours
 * @param {Record<string, any>} theirs
 */
function before(ours, theirs) {
  return { ...Object.fromEntries(Object.entries(ours).filter(([key]) => !(key in theirs))), ...theirs }
}
