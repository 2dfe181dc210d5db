package opencode

// ClockPlugin loads before lacode.js, and notes the time of each event of these types in ~/events, rounded down to a millisecond.
// In ~/prompts it notes when a plugin makes opencode 1's call for a prompt, and when opencode 2 has taken one.
func ClockPlugin(types string) string {
	return `
import { appendFileSync } from "node:fs"
const types = "` + types + `".split(" ")
const note = (at, file = "events") => void setTimeout(() => appendFileSync(process.env.HOME + "/" + file, at + "\n"), 50)
export default {
  id: "clock",
  async server({ client: { _client: http } }) {
    const post = http.post
    http.post = (request) => {
      if (request.url.endsWith("/prompt_async")) note(Date.now(), "prompts")
      return post(request)
    }
    return { event: async ({ event }) => types.includes(event.properties?.status?.type ?? event.type) && note(Date.now()) }
  },
  async setup(ctx) {
    const listen = async () => {
      for await (const event of ctx.event.subscribe({})) if (types.includes(event.type)) note(event.created)
    }
    if (!ctx.session) return
    listen()
    await ctx.session.hook("prompt", () => note(Date.now(), "prompts"))
  },
}`
}

// ClockFile is where the [ClockPlugin] goes, from the home directory.
const ClockFile = ".config/opencode/plugins/a-clock.js"
