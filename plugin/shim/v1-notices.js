// opencode 1's replies and prompts.
import { Prompts, REPLY_TAIL } from "./prompts.js"

/** @type {import("./v1.js").FeatureV1} */
export function noticesV1(instance) {
  const prompts = new Prompts(instance)
  prompts.onAnswer("permit", ({ id, decision, message }) => instance.http("post", `/permission/${id}/reply`, { reply: decision, message }))
  prompts.onAnswer("answer", ({ id, answers }) => instance.http("post", `/question/${id}/reply`, { answers }))
  // The hook runs before the permission is asked; the part's event may not.
  instance.hook("tool.execute.before", (input, output) => prompts.toolInput(input.sessionID, input.callID, output.args))
  instance.hook("tool.execute.after", (input) => prompts.toolInput(input?.sessionID, input?.callID, undefined))

  instance.onEvent(({ type, properties: data }) => {
    const session = data?.sessionID
    switch (type) {
      case "message.part.updated":
        if (data.part.type === "text" && data.part.time?.end) instance.emit("reply", { session, text: data.part.text.slice(-REPLY_TAIL) })
        return
      case "permission.asked": {
        const { command, parentDir, diff } = data.metadata ?? {}
        const request = { type: data.permission, patterns: data.patterns, always: data.always, command, directory: parentDir, diff }
        return prompts.permission(session, data.id, data.tool?.callID, request)
      }
      case "question.asked":
        return prompts.question(session, data.id, data.questions.map(describeQuestion), true)
      case "permission.replied":
      case "question.replied":
      case "question.rejected":
        return prompts.settled(data.requestID)
    }
  })
}

/** @param {any} question */
function describeQuestion({ question, options, multiple, custom }) {
  return { text: question, options, multiple: multiple === true, custom: custom !== false }
}
