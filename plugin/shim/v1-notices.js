// opencode 1's replies and prompts.
import { Prompts, replyEnds } from "./prompts.js"

/** @type {import("./v1.js").FeatureV1} */
export function noticesV1(instance) {
  const prompts = new Prompts(instance)
  prompts.onAnswer("permit", ({ id, decision, message }) => instance.http("post", `/permission/${id}/reply`, { reply: decision, message }))
  prompts.onAnswer("answer", ({ id, answers }) => instance.http("post", `/question/${id}/reply`, { answers }))
  // The hook runs before the permission is asked; the part's event may not.
  instance.hook("tool.execute.before", ({ tool, sessionID, callID }, { args }) => instance.toolCalls.begin(sessionID, outerID(callID), { tool, input: args }))
  instance.hook("tool.execute.after", (call) => instance.toolCalls.end(call?.sessionID, outerID(call?.callID), { tool: call?.tool, input: call?.args }))
  followDelegations(instance)

  instance.onEvent(({ type, properties: data }) => {
    const session = data?.sessionID
    switch (type) {
      case "message.part.updated":
        if (data.part.type === "text" && data.part.time?.end) instance.emit("reply", { session, text: replyEnds(data.part.text) })
        if (["completed", "error"].includes(data.part.state?.status)) instance.toolCalls.endAll(session, outerID(data.part.callID))
        return
      case "permission.asked": {
        const request = { type: data.permission, patterns: data.patterns, always: data.always, metadata: data.metadata }
        return prompts.permission(session, data.id, instance.toolCalls.under(session, data.tool && outerID(data.tool.callID)), request)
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

/**
 * Tells Go when a turn ends before a subagent that it started in the background has reported.
 * Go cannot see that for itself if the subagent has not begun its turn yet.
 * @param {import("./v1.js").InstanceV1} instance
 */
function followDelegations(instance) {
  /** The subagents that each running turn has not heard from. @type {Map<string, string[]>} */
  const unreported = new Map()
  instance.hook("tool.execute.after", (call, result) => {
    if (call?.tool !== "task" || !result?.metadata?.background) return
    unreported.set(call.sessionID, [...(unreported.get(call.sessionID) ?? []), result.metadata.sessionId])
  })
  instance.onEvent(({ type, properties: data }) => {
    if (type !== "message.part.updated" || !data.part.synthetic) return
    const left = unreported.get(data.sessionID)?.filter((subagent) => !data.part.text?.includes(subagent))
    if (left) unreported.set(data.sessionID, left)
  })
  instance.onIdle((session) => {
    if (unreported.get(session)?.length) instance.emit("delegated", { session })
    unreported.delete(session)
  })
}

/**
 * Returns the id under which a call asks. A tool that is called from code has the id "ID/N", and asks under ID.
 * @param {unknown} id
 */
function outerID(id) {
  return String(id).replace(/(\/\d+)+$/, "")
}

/** @param {any} question */
function describeQuestion({ question, options, multiple, custom }) {
  return { text: question, options, multiple: multiple === true, custom: custom !== false }
}
