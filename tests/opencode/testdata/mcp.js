// An MCP server on stdio, with one resource and the tools that its arguments name. Each tool takes `sql`.
import { createInterface } from "node:readline"

const inputSchema = { type: "object", properties: { sql: { type: "string" } } }
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {}, resources: {} }, serverInfo: { name: "test", version: "1" } }),
  "tools/list": () => ({ tools: process.argv.slice(2).map((name) => ({ name, description: name, inputSchema })) }),
  "tools/call": () => ({ content: [{ type: "text", text: "ran" }] }),
  "resources/list": () => ({ resources: [{ uri: "note://one", name: "one" }] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line)
  if (id === undefined) continue
  const outcome = results[method] ? { result: results[method](params) } : { error: { code: -32601, message: "no such method" } }
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }))
}
