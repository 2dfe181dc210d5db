// opencode 2's replies and prompts.

/** @type {import("./v2.js").FeatureV2} */
export function noticesV2(instance) {
  instance.onEvent(({ type, data }) => {
    if (type === "session.text.ended") instance.emit("reply", { session: data.sessionID, text: data.text })
  })
}
