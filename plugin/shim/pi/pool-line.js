// How the pool's parts reach Go: through the user's session if it is open in this process, else through a child of their own.
import { randomUUID } from "node:crypto"
import { BUILD } from "../build.js"
import { Child } from "../child.js"

/**
 * The part of a Session that the pool uses.
 * @typedef {object} Line
 * @property {string} id The session that its subagents belong to.
 * @property {Record<string, (data: any) => unknown>} calls
 * @property {(name: string, data: object) => void} emit
 * @property {(key: string, name: string, data: object) => void} remember
 * @property {(key: string) => void} forget
 * @property {(name: string, data: object, patience?: number) => Promise<any>} request
 */

/**
 * What the sessions in one process share. Each subagent runs the extension again, so this is kept on globalThis.
 * @typedef {object} SharedState
 * @property {import("./session.js").Session} [root]
 * @property {Line} [own]
 * @property {WeakMap<Line, string>} offers The models that each line was last told of.
 * @property {Map<string, import("./pool-claim.js").Claim>} claims By their ids.
 * @property {import("./pool-spawns.js").Ticket[]} tickets
 */

/** @returns {SharedState} */
export function sharedState() {
  const global = /** @type {any} */ (globalThis)
  return (global[Symbol.for(`lacode pool ${BUILD}`)] ??= { offers: new WeakMap(), claims: new Map(), tickets: [] })
}

/** @param {any} model */
export function nameOf(model) {
  return model ? `${model.provider}/${model.id}` : ""
}

/**
 * The models that the agent has a login for. opencode's makers offer their free ones to opencode alone.
 * @param {any} ctx
 * @returns {any[]}
 */
function usableModels(ctx) {
  /** @param {any} model */
  const isOpencodesOwn = ({ provider, cost }) => ["opencode", "opencode-zen"].includes(provider) && cost?.input === 0 && cost?.output === 0
  return ctx.modelRegistry.getAvailable().filter((/** @type {any} */ model) => !isOpencodesOwn(model))
}

/**
 * Puts a session on a model, by its exact name. The agent's own look-up would also take a similar name at another provider.
 * @param {any} pi
 * @param {any} ctx
 * @param {string} name
 */
export async function switchTo(pi, ctx, name) {
  const model = ctx.modelRegistry.getAvailable().find((/** @type {any} */ one) => nameOf(one) === name)
  const switched = model ? await pi.setModel(model) : false
  if (switched === false) throw new Error(`cannot switch to ${name}`)
}

/**
 * Finds the way to Go, and tells Go which models the agent has.
 * @param {any} pi
 * @param {any} ctx
 * @returns {Line}
 */
export function openLine(pi, ctx) {
  const shared = sharedState()
  /** @type {Line | undefined} */
  let line = shared.root?.isOpen ? shared.root : shared.own
  if (!line) {
    line = new OwnLine("pi" in pi ? "omp" : "pi", ctx.cwd)
    shared.own = line
  }
  const offer = { directory: ctx.cwd, models: usableModels(ctx).map(nameOf) }
  const text = JSON.stringify(offer)
  if (shared.offers.get(line) !== text) line.remember(`models ${ctx.cwd}`, "pool.models", offer)
  shared.offers.set(line, text)
  // Go makes this call when the user has turned the pool off.
  line.calls["pool.hung"] = ({ session }) => shared.claims.get(session)?.stop()
  return line
}

/** The line of a process that holds only subagents. It ends with the process, which frees its claims. */
class OwnLine {
  id = randomUUID()
  /** A subagent has no screen for a warning. @type {Record<string, (data: any) => unknown>} */
  calls = { warn: () => {} }
  /** Events that a restarted child must be told again. @type {Map<string, {name: string, data: object}>} */
  #remembered = new Map()
  #child
  #directory

  /**
   * @param {string} agent
   * @param {string} directory
   */
  constructor(agent, directory) {
    this.#directory = directory
    this.#child = new Child({ agent, generation: 1, can: [], headless: true }, {
      started: () => this.#remembered.forEach(({ name, data }) => this.emit(name, data)),
      call: async (name, _, data) => this.calls[name](data),
      warn: () => {},
      log: () => {},
    })
    // This stands in for the user's session, so that a notice names the project. Being dormant keeps it off the board.
    this.#remembered.set("root", { name: "session", data: { session: this.id, dormant: true } })
    this.#child.start()
  }

  /** @type {Line["emit"]} */
  emit(name, data) {
    this.#child.emit(name, { directory: this.#directory, ...data })
  }

  /** @type {Line["remember"]} */
  remember(key, name, data) {
    this.#remembered.set(key, { name, data })
    this.emit(name, data)
  }

  /** @type {Line["forget"]} */
  forget(key) {
    this.#remembered.delete(key)
  }

  /** @type {Line["request"]} */
  request(name, data, patience) {
    return this.#child.request(name, { directory: this.#directory, ...data }, patience)
  }
}
