// What a user of pi adds to be asked anything: a guard of `mkdir` and `touch`, and tools that open dialogs. omp loads it too,
// and asks about `touch` itself.
const parameters = { type: "object", properties: { text: { type: "string" } }, required: ["text"] }

export default function (pi) {
  const guarded = "pi" in pi ? /^mkdir/ : /^(mkdir|touch)/
  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (toolName !== "bash" || !guarded.test(input.command)) return
    // The question leaves the command out, as some guards do.
    if (!(await ctx.ui.confirm("Run this command?", ""))) return { block: true, reason: "Refused" }
  })
  const tool = (name, ask) => pi.registerTool({
    name, label: name, description: name, parameters,
    execute: async (_id, { text }, _signal, _update, ctx) => ({ content: [{ type: "text", text: String(await ask(ctx.ui, text)) }] }),
  })
  tool("choose", async (ui, text) => `${text} ${await ui.select(text, ["Postgres", "SQLite"])}`)
  tool("type_in", (ui, text) => ui.input(text))
}
