package opencode

// ClockPlugin loads before lacode.js, and notes the time of each event of these types in ~/events, rounded down to a millisecond.
func ClockPlugin(types string) string {
	return `
import { appendFileSync } from "node:fs"
const types = "` + types + `".split(" ")
const note = (at) => setTimeout(() => appendFileSync(process.env.HOME + "/events", at + "\n"), 50)
export default {
  id: "clock",
  server: async () => ({
    event: async ({ event }) => types.includes(event.properties?.status?.type ?? event.type) && note(Date.now()),
  }),
  setup(ctx) {
    const listen = async () => {
      for await (const event of ctx.event.subscribe({})) if (types.includes(event.type)) note(event.created)
    }
    if (ctx.session) listen()
  },
}`
}

// ClockFile is where the [ClockPlugin] goes, from the home directory.
const ClockFile = ".config/opencode/plugins/a-clock.js"
