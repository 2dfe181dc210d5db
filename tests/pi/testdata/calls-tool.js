// A `subagent` tool of the shape {calls: [{agent, prompt, model}]}. It starts nothing, and answers with the models that it was given.
export default function (pi) {
  const call = { type: "object", properties: { agent: { type: "string" }, prompt: { type: "string" }, model: { type: "string" } } }
  pi.registerTool({
    name: "subagent",
    label: "Subagent",
    description: "Delegates",
    parameters: { type: "object", properties: { calls: { type: "array", items: call } } },
    execute: async (_, { calls }) => ({ content: [{ type: "text", text: "models: " + calls.map(({ model }) => model ?? "none").join(" ") }], details: {} }),
  })
}
