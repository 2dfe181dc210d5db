// Times routing decisions through the generated shim and a real `lacode plugin`.
// Only opencode is stubbed, so that its own work is not counted.
// Usage: node route.mjs SHIM DIRECTORY CLAIMS SAMPLES. It prints the times in milliseconds.
import { setTimeout as pause } from "node:timers/promises"

const [shim, directory, claims, samples] = process.argv.slice(2)
const { default: plugin } = await import(shim)
const client = {
  session: { get: async ({ path: { id } }) => ({ data: { id, directory, parentID: id === "root" ? undefined : "root" } }) },
  config: { providers: async () => ({ data: { providers: ["a", "b", "c", "d"].map((id) => ({ id, models: { m: {} } })) } }) },
  app: { log: async () => {} },
  tui: { showToast: async ({ body }) => console.error(body.message) },
}
const hooks = await plugin.server({ client, directory, worktree: directory })

async function route(sessionID) {
  const message = { agent: "explore-fast", model: { providerID: "paid", modelID: "big" } }
  const start = performance.now()
  await hooks["chat.message"]({ sessionID, messageID: "m" }, { message })
  const took = performance.now() - start
  if (message.model.modelID !== "m") throw new Error(`${sessionID} was not routed`)
  return took
}

for (let i = 0; i < Number(claims); i++) await route(`held${i}`)
const times = []
for (let i = 0; i < Number(samples); i++) {
  const sessionID = `timed${i}`
  times.push(await route(sessionID))
  await hooks.event({ event: { type: "session.status", properties: { sessionID, status: { type: "idle" } } } })
  await pause(2) // the release is not part of the next decision
}
await hooks.dispose()
process.stdout.write(JSON.stringify(times), () => process.exit())
