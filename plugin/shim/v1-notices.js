// opencode 1's replies and prompts.

/** @type {import("./v1.js").FeatureV1} */
export function noticesV1(instance) {
  instance.onEvent(({ type, properties: { part } }) => {
    if (type === "message.part.updated" && part.type === "text" && part.time?.end) instance.emit("reply", { session: part.sessionID, text: part.text })
  })
}
