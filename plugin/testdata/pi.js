// Plays pi or omp to the generated extension: `node pi.js EXTENSION TRAIT...`. Each line of stdin is a JSON
// array of a step's name and arguments. stdout says what the extension and its dialogs gave back.
// The process ends by itself after stdin does, unless the extension keeps it alive.
import { EventEmitter } from "node:events"
import { createInterface } from "node:readline"

const [extension, ...traits] = process.argv.slice(2)
const has = (trait) => traits.includes(trait)
const say = (...words) => console.log(words.map((word) => (typeof word === "string" ? word : JSON.stringify(word))).join(" "))
const { default: factory } = await import(extension)

const state = { session: "first", name: "", idle: true, jobs: [], settings: {} }
const keyboard = new EventEmitter()
const bus = new EventEmitter()

const dialog = (optionsAt, cancelled) => (...args) =>
  new Promise((resolve) => {
    keyboard.once("answer", resolve)
    if (!has("deaf")) args[optionsAt]?.signal?.addEventListener("abort", () => resolve(cancelled))
  })
const ui = {
  select: dialog(2), confirm: dialog(2, false), input: dialog(2), askDialog: dialog(1), editor: dialog(), custom: dialog(),
  notify: (message) => say("warned", message),
  onTerminalInput: (listener) => {
    keyboard.on("key", listener)
    return () => keyboard.off("key", listener)
  },
}
if (has("frozen-ui")) Object.freeze(ui)

/** Loads the extension for one session, and returns the way to give it an event. */
function load(own) {
  const handlers = {}
  const pi = { on: (name, handler) => (handlers[name] ??= []).push(handler), events: bus, getSessionName: () => state.name, getSettings: () => state.settings }
  const ctx = {
    ui, cwd: process.cwd(), hasUI: !has("headless"), isIdle: () => state.idle,
    sessionManager: { getSessionId: () => state.session, getEntries: () => [] }, ...own,
  }
  if (!has("old")) {
    pi.sendUserMessage = (text, options) => say("sent", text, options ?? "plainly")
    ctx.abort = () => say("aborted")
  }
  if (has("omp")) {
    pi.pi = {}
    ctx.getAsyncJobSnapshot = () => ({ running: state.jobs })
  }
  factory(pi)
  return async (name, event) => {
    for (const handler of handlers[name] ?? []) {
      const returned = await handler(event ?? {}, has("omp") ? Object.create(ctx, { ui: { value: { ...ui } } }) : ctx)
      if (returned !== undefined) throw new Error(`the handler of ${name} returned ${returned}`)
    }
  }
}

let emit = load()
let child
let withdrawal = new AbortController()
const steps = {
  event: (name, event) => emit(name, event),
  subagent: (name, event) => (child ??= load({ hasUI: false, sessionManager: { getSessionId: () => "child" } }))(name, event),
  reload: () => void (emit = load()),
  set: (news) => Object.assign(state, news),
  bus: (name, data) => bus.emit(name, data),
  key: (key) => keyboard.emit("key", key),
  answer: (value) => keyboard.emit("answer", value),
  dialog: (method, ...args) => void ui[method](...args).then((value) => say("got", value ?? null)),
  withdrawable: (...args) => steps.dialog("confirm", ...args, { signal: (withdrawal = new AbortController()).signal }),
  withdraw: () => withdrawal.abort(),
}
await emit("session_start")
for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...args] = JSON.parse(line)
  await steps[step](...args)
}
await emit("session_shutdown", { reason: "quit" })
