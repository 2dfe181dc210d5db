// The `lacode plugin` process: starts it, talks JSON lines with it, and replaces it when it dies or freezes.
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { fileURLToPath } from "node:url"
import { BINARY, FORMAT } from "./build.js"

const DECIDE_MS = 900
const FROZEN_MS = 5000
const RESTART_MS = { first: 200, last: 60_000 }

/**
 * Resolves to undefined if the work is late. Time is counted in ticks, so that
 * a stall of the agent's own event loop is not held against the work.
 * @template T
 * @param {number} ms
 * @param {Promise<T>} work
 * @returns {Promise<T | undefined>}
 */
export function within(ms, work) {
  const tick = 100
  return new Promise((resolve, reject) => {
    const timer = setInterval(() => {
      ms -= tick
      if (ms > 0) return
      clearInterval(timer)
      resolve(undefined)
    }, tick)
    work.then(resolve, reject).finally(() => clearInterval(timer))
  })
}

/**
 * What the first line says of the agent.
 * @typedef {object} Identity
 * @property {string} [agent] Its program, if that is not opencode.
 * @property {number} generation Its major version.
 * @property {("send" | "stop" | "kits")[]} can What the shim carries out.
 * @property {boolean} [service] It serves many terminals.
 * @property {boolean} [headless] Nobody sits at it.
 */

/**
 * @typedef {object} Owner
 * @property {() => void} started Rebuilds the state of a new process.
 * @property {(name: string, directory: string, data: any) => Promise<unknown>} call
 * @property {(message: string) => void} warn
 * @property {(line: string) => void} log
 */

export class Child {
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #interrupted
  /** @type {Map<number, (frame: any) => void>} */
  #waiting = new Map()
  #lastID = 0
  #restartMs = RESTART_MS.first
  /** While it is stalled, requests fall through at once. */
  #stalled = false
  #probing = false
  #warned = false
  #stopped = false
  #identity
  #owner

  /**
   * @param {Identity} identity
   * @param {Owner} owner
   */
  constructor(identity, owner) {
    this.#identity = identity
    this.#owner = owner
  }

  start() {
    if (this.#stopped) return
    const began = performance.now()
    /** @type {import("node:child_process").ChildProcess | undefined} */
    let child
    /** @param {string} cause */
    const lost = (cause) => {
      if (this.#process !== child || this.#stopped) return
      this.#process = undefined
      for (const settle of this.#waiting.values()) settle({})
      if (!child || child !== this.#interrupted) this.#warn(cause)
      if (performance.now() - began > RESTART_MS.last) this.#restartMs = RESTART_MS.first
      setTimeout(() => this.start(), this.#restartMs).unref()
      this.#restartMs = Math.min(2 * this.#restartMs, RESTART_MS.last)
    }
    try {
      // Detached, it outlives a closed terminal long enough to report it.
      child = spawn(BINARY, ["plugin"], { cwd: "/", detached: true, stdio: "pipe" })
    } catch (error) {
      return lost(`cannot be started (${error})`)
    }
    this.#process = child
    this.#stalled = false
    child.on("error", (error) => lost(`cannot be started (${error.message})`))
    child.on("close", (code, signal) => lost(`ended (${signal ?? `status ${code}`})`))
    child.stdin?.on("error", () => {}) // "close" reports it
    if (child.stdout) createInterface({ input: child.stdout }).on("line", (line) => this.#receive(line, child))
    if (child.stderr) createInterface({ input: child.stderr }).on("line", (line) => this.#owner.log(line))
    // A child or a pipe that is referenced would keep `pi -p` from exiting.
    for (const handle of /** @type {any[]} */ ([child, child.stdin, child.stdout, child.stderr])) handle?.unref?.()
    this.#write({ type: "hello", format: FORMAT, ...this.#identity, pid: process.pid, file: fileURLToPath(import.meta.url) })
    this.#owner.started()
    this.#write({ type: "event", name: "replayed", data: {} })
  }

  /** Ends the process in a way that it can tell from the agent's death. Nothing is left that the agent's exit would wait for. */
  stop() {
    this.#write({ type: "bye" })
    this.#stopped = true
    for (const settle of this.#waiting.values()) settle({})
    if (this.#stalled) this.#process?.stdin?.destroy()
    else this.#process?.stdin?.end()
  }

  /** Ends the process by a signal, as the agent may be gone before a line is written. If the agent stays, it is restarted. */
  interrupt() {
    this.#interrupted = this.#process
    this.#process?.kill("SIGINT")
  }

  /**
   * @param {string} name
   * @param {object} data
   */
  emit(name, data) {
    this.#write({ type: "event", name, data })
    this.#flush()
    this.#probe()
  }

  /** Sends what has been emitted now. Bun would keep it until the agent has finished what it is doing, such as drawing. */
  #flush() {
    const pipe = Object(this.#process?.stdin)
    // Bun has no public call for this. Without the private one, the events only come a little later.
    const sink = Object.getOwnPropertySymbols(pipe).find(({ description }) => description === "kWriteStreamFastPath")
    if (sink && !this.#stopped) new Promise((resolve) => resolve(pipe[sink].flush())).catch(() => {})
  }

  /**
   * @param {string} name
   * @param {object} data
   * @returns {Promise<any>} The answer, or undefined if there is none in time.
   */
  async request(name, data, patience = DECIDE_MS) {
    if (this.#stalled) return undefined
    const frame = await this.#exchange({ type: "request", name, data }, patience)
    if (!frame) {
      this.#stalled = true
      this.#warn("does not answer")
      this.#probe()
    }
    return frame?.data
  }

  /**
   * @param {object} frame
   * @param {number} patience
   * @returns {Promise<any>} The result frame; an empty one if there is no process; undefined if it is late.
   */
  async #exchange(frame, patience) {
    if (!this.#process || this.#stopped) return {}
    const id = ++this.#lastID
    const result = new Promise((resolve) => this.#waiting.set(id, resolve))
    this.#write({ ...frame, id })
    return within(patience, result).finally(() => this.#waiting.delete(id))
  }

  /**
   * Pings the child soon after an event, and kills it if it is frozen. Events get no answer, so nothing else would
   * show that.
   */
  #probe() {
    if (this.#probing) return
    this.#probing = true
    const ping = async () => {
      const child = this.#process
      const alive = await this.#exchange({ type: "ping" }, FROZEN_MS)
      this.#probing = false
      if (alive) {
        this.#stalled = false
        return
      }
      this.#warn("does not answer")
      child?.kill("SIGKILL")
    }
    setTimeout(ping, this.#stalled ? 0 : 1000).unref()
  }

  /**
   * @param {string} line
   * @param {import("node:child_process").ChildProcess} from
   */
  async #receive(line, from) {
    let frame
    try {
      frame = JSON.parse(line)
    } catch {
      return // a wrapper script's chatter
    }
    if (frame?.type === "result") return this.#waiting.get(frame.id)?.(frame)
    if (frame?.type === "fatal") return this.#warn(`cannot go on (${frame.error})`)
    if (frame?.type !== "call") return
    const result = await this.#owner.call(frame.name, frame.directory, frame.data).then(
      (data) => ({ data }),
      (error) => ({ error: String(error?.message || error) }),
    )
    if (from === this.#process) this.#write({ type: "result", id: frame.id, ...result })
  }

  /** @param {object} frame */
  #write(frame) {
    if (!this.#stopped) this.#process?.stdin?.write(JSON.stringify(frame) + "\n")
  }

  /** @param {string} cause */
  #warn(cause) {
    if (this.#warned) return
    this.#warned = true
    this.#owner.warn(`${BINARY} ${cause}; ${this.#identity.agent ?? "opencode"} works without it until it is back. If this lasts, run \`lacode install\` again`)
  }
}
