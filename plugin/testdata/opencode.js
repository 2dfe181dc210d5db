// Plays opencode to a generated shim: `node opencode.js SHIM GENERATION`. Each line
// of stdin is one of opencode's events or calls of a hook, and its end is
// a tidy exit. The plugin is loaded for three directories, as in a busy server.
import { EventEmitter, on } from "node:events"
import { createInterface } from "node:readline"

const [shim, generation] = process.argv.slice(2)
const directories = ["/home/dev/other", "/home/dev/project", "/home/dev/project/sub"]
const load = async (copy) => (await import(`${shim}?${copy}`)).default
const lines = () => createInterface({ input: process.stdin })
const warn = async ({ body }) => console.error(body.message)

async function playV1() {
  const client = { app: { log: warn }, tui: { showToast: async () => {} }, session: { get: async () => ({}) } }
  const plugin = await load(0)
  await plugin.setup({ options: {} })
  const instances = []
  for (const directory of directories) instances.push(await plugin.server({ client, directory, worktree: directory }))
  for await (const line of lines()) {
    const event = JSON.parse(line)
    if (event.hook) await instances[1][event.hook]?.(event.input, event.output)
    else await instances[1].event?.({ event })
  }
  for (const instance of instances) await instance.dispose?.()
}

async function playV2() {
  const bus = new EventEmitter()
  const cleanups = []
  for (const directory of directories) {
    const ctx = {
      location: { directory, project: { directory } },
      options: {},
      event: {
        async *subscribe({ signal }) {
          for await (const [event] of on(bus, "event", { signal })) yield event
        },
      },
      session: { get: () => Promise.reject(new Error("not found")), hook: (name, hook) => bus.on(`${directory} ${name}`, hook) },
      tool: { transform() {}, hook: (name, hook) => bus.on(`${directory} ${name}`, hook) },
    }
    cleanups.push(await (await load(directory)).setup(ctx))
  }
  for await (const line of lines()) {
    const event = JSON.parse(line)
    if (event.hook) bus.emit(`${directories[1]} ${event.hook}`, event.data)
    else bus.emit("event", event)
    await new Promise(setImmediate)
  }
  for (const cleanup of cleanups) await cleanup?.()
}

await (generation === "1" ? playV1() : playV2())
process.exit()
