// opencode 1: reports edits, and runs the cartographer's session.
import { settled } from "./routing.js"
import { edits, pathsOf } from "./tools.js"

/** @type {import("./v1.js").FeatureV1} */
export const mapV1 = (instance, { client }) => {
  instance.onEvent(({ type, properties }) => {
    const part = type === "message.part.updated" && properties.part
    if (part.type === "patch") instance.emit("edited", { session: part.sessionID, files: part.files })
  })
  instance.hook("tool.execute.after", ({ tool, sessionID, args }) => {
    if (edits(tool)) instance.emit("edited", { session: sessionID, files: pathsOf(instance, args) })
    if (tool === "bash") instance.emit("shell", { session: sessionID })
  })
  instance.onClose(() => instance.forget(`map ${instance.directory}`))

  instance.onCall("map.create", async ({ parent, agent, title }) => {
    const { id } = await instance.http("post", "/session", { parentID: parent, agent, title, metadata: { lacode: "map" } })
    return { session: id }
  })
  instance.onCall("map.prompt", async ({ session, agent, text }) => {
    await instance.http("post", `/session/${session}/message`, { agent, parts: [{ type: "text", text }] })
    const moved = await settled(instance, session)
    if (moved.error) return { failure: moved.error }
    const [last] = await instance.http("get", `/session/${session}/message?limit=1`)
    const { role, error, finish } = last?.info ?? {}
    if (error) return { failure: error.data?.message ?? error.name }
    return role === "assistant" && finish && finish !== "tool-calls" ? {} : { failure: "it was stopped" }
  })
  instance.onCall("map.log", async ({ message }) => void (await client.app.log({ body: { service: "lacode", level: "info", message } })))
}
