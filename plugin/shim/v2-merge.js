// opencode 2: shows its agents to Go, and makes the additions that Go plans.
//
// A transform from setup runs before the user's config, and a later one after it. Only an agent
// made before gets the user's global rules, so the early one makes blanks and the late one fills or removes them.
import { randomUUID } from "node:crypto"
import { splitModel } from "./routing.js"
import { refusal, standingRule } from "./tools.js"

/** A blank that no user configures, which shows what their global rules are. */
const PROBE = "lacode-probe"
/** Go uses opencode 1's names. @type {Record<string, string>} */
const ACTIONS = { bash: "shell", task: "subagent" }

/** @type {import("./v2.js").FeatureV2} */
export const mergeV2 = async (instance, ctx) => {
  /** The plan for an empty config, which names all that may be added. @type {any} */
  const offer = await instance.request("merge", { config: {} })
  const blanks = Object.keys(offer?.agents ?? {}).filter((name) => offer.agents[name].prompt)
  if (blanks.length === 0) return
  /** @type {any} */
  let plan
  /** What the late transform saw last. @type {object | undefined} */
  let config
  /** How many rules each agent has before the user's config. @type {Map<string, number>} */
  let builtInRules = new Map()
  /** @type {Promise<unknown> | undefined} */
  let late
  let planning = Promise.resolve()

  await ctx.agent.transform((/** @type {any} */ agents) => {
    if (late) for (const name of [PROBE, ...blanks]) agents.update(name, () => {})
    builtInRules = new Map(agents.list().map((/** @type {any} */ agent) => [agent.id, agent.permissions.length]))
  })
  const fill = (/** @type {any} */ agents) => {
    const probe = agents.get(PROBE)
    if (!probe) return
    const seen = describe(agents, blanks, builtInRules)
    config = { agents: seen }
    for (const [name, addition] of Object.entries(plan?.agents ?? {})) {
      if (agents.get(name)) agents.update(name, (/** @type {any} */ agent) => extend(agent, addition, seen[name].inherited.length))
    }
    const blank = fingerprint(probe)
    for (const name of [PROBE, ...blanks]) if (fingerprint(agents.get(name)) === blank) agents.remove(name)
  }
  const replan = async () => {
    await (late ??= Promise.resolve().then(() => ctx.agent.transform(fill)))
    await ctx.agent.list() // runs the transforms if anything has changed
    const next = await instance.request("merge", { config })
    if (!next || JSON.stringify(next) === JSON.stringify(plan)) return
    plan = next
    instance.remember(`map ${instance.directory}`, "map.watch", { on: Boolean(plan.guard.map_dir) })
    await Promise.all([ctx.agent.reload(), ctx.command.reload()])
  }
  const refresh = () => (planning = planning.then(() => instance.guard(replan)))

  // Added early, a command loses to the user's of the same name.
  await ctx.command.transform((/** @type {any} */ commands) => {
    for (const [name, command] of Object.entries((plan ?? offer).commands)) {
      const execute = async (/** @type {any} */ { sessionID, prompt }) => {
        await refresh()
        await runSubtask(instance, ctx, sessionID, command, prompt.text ?? "")
      }
      commands.add({ name, description: command.description, execute })
    }
  })
  await ctx.session.hook("prompt", refresh)
  await ctx.session.hook("context", (/** @type {any} */ { sessionID, system }) =>
    instance.guard(async () => {
      const text = standingRule(plan, await instance.session(sessionID))
      if (text) system.push({ type: "text", text })
    }),
  )
  await ctx.tool.hook("execute.before", async (/** @type {any} */ { agent, tool, input }) => {
    // Until there is a plan, the cartographer can be a blank that has every tool.
    const message = await refusal(instance, plan?.guard ?? { ...offer.guard, enforce: false }, { agent, tool, args: input })
    if (message) throw new Error(message)
  })

  // The agents should be on offer before the first prompt too.
  const stop = new AbortController()
  instance.onClose(() => stop.abort())
  const awaitLoading = async () => {
    for await (const { location } of ctx.event.subscribe({ types: ["plugin.updated"], signal: stop.signal })) {
      if (location?.directory === instance.directory) return refresh()
    }
  }
  awaitLoading().catch((error) => {
    if (!stop.signal.aborted) instance.fault(error)
  })
}

/**
 * Describes the agents for Go. Each one's rules are opencode's, then the user's global ones, then its own.
 * @param {any} agents
 * @param {string[]} blanks
 * @param {Map<string, number>} builtInRules
 * @returns {Record<string, any>}
 */
function describe(agents, blanks, builtInRules) {
  const defaults = builtInRules.get(PROBE) ?? 0
  const global = agents.get(PROBE).permissions.slice(defaults)
  const present = agents.list().filter((/** @type {any} */ { id }) => id !== PROBE).map((/** @type {any} */ agent) => {
    const { id, description, system, mode, model } = agent
    const rules = JSON.parse(JSON.stringify(agent.permissions))
    let own = builtInRules.get(id) ?? defaults
    for (const rule of global) {
      if (JSON.stringify(rule) !== JSON.stringify(rules[own])) break
      own++
    }
    for (const rule of rules) rule.action = Object.keys(ACTIONS).find((action) => ACTIONS[action] === rule.action) ?? rule.action
    const entry = { description, prompt: system, inherited: rules.slice(0, own), rules: rules.slice(own) }
    // A blank starts as primary, which is no choice of the user's.
    return [id, { ...entry, mode: mode === "primary" && blanks.includes(id) ? undefined : mode, model: model && `${model.providerID}/${model.id}` }]
  })
  return Object.fromEntries([...blanks.map((name) => [name, { disabled: true }]), ...present])
}

/**
 * @param {any} agent
 * @param {any} addition
 * @param {number} inherited
 */
function extend(agent, { description, prompt, mode, model, rules }, inherited) {
  // After an edit of the config, the plan lags until the next prompt.
  if (prompt && (agent.system || agent.description)) return
  if (prompt) Object.assign(agent, { description, system: prompt, mode: mode ?? agent.mode })
  if (model) agent.model ??= splitModel(model)
  agent.permissions.splice(inherited, 0, ...(rules ?? []).map((/** @type {any} */ rule) => ({ ...rule, action: ACTIONS[rule.action] ?? rule.action })))
}

/** @param {any} agent */
function fingerprint(agent) {
  return JSON.stringify({ ...agent, id: "", name: "" })
}

/**
 * Runs a command in a subagent. Commands have no subtask option here, so this calls the subagent tool, whose report
 * wakes the parent.
 * @param {import("./instance.js").Instance} instance
 * @param {any} ctx
 * @param {string} sessionID
 * @param {{agent: string, description: string, template: string}} command
 * @param {string} args
 */
async function runSubtask(instance, ctx, sessionID, { agent, description, template }, args) {
  const [tools, parent] = await Promise.all([ctx.tool.list(), ctx.session.get({ sessionID })])
  const unique = randomUUID().replaceAll("-", "")
  const input = { agent, description, prompt: template.split("$ARGUMENTS").join(args), background: true }
  const call = { sessionID, agent: parent.agent ?? "build", messageID: `msg_${unique}`, id: `call_${unique}`, signal: new AbortController().signal, progress: async () => {} }
  // No hook sees this call, and it may ask for a permission.
  instance.toolCalls.begin(sessionID, call.id, { tool: "subagent", input })
  try {
    await tools.find((/** @type {any} */ tool) => (tool.id ?? tool.name) === "subagent").execute(input, call)
  } finally {
    instance.toolCalls.endAll(sessionID, call.id)
  }
}
