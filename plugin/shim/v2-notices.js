// opencode 2's replies and prompts.
import { Prompts, replyEnds } from "./prompts.js"

/** @type {import("./v2.js").FeatureV2} */
export async function noticesV2(instance, ctx) {
  const prompts = new Prompts(instance)
  /** How to answer each running call of the question tool. @type {Map<string, (answers: string[][]) => void>} */
  const answerers = new Map()
  /** The call behind each form, by the form's id. @type {Map<string, string>} */
  const forms = new Map()

  prompts.onAnswer("permit", ({ session, id, decision, message }) => ctx.permission.reply({ sessionID: session, requestID: id, decision, message }))
  prompts.onAnswer("answer", ({ id, answers }) => {
    const answer = answerers.get(forms.get(id) ?? "")
    if (!answer) throw new Error("it is no longer waiting")
    answer(answers)
  })

  // The events have the input as the model wrote it, which a hook may replace, and nothing of the tools that code calls.
  await ctx.tool.hook("execute.before", (/** @type {any} */ call) => instance.toolCalls.begin(call.sessionID, call.id, call))
  await ctx.tool.hook("execute.after", (/** @type {any} */ call) => instance.toolCalls.end(call.sessionID, call.id, call))

  instance.onEvent(({ type, data }) => {
    const session = data.sessionID
    switch (type) {
      case "session.text.ended":
        return instance.emit("reply", { session, text: replyEnds(data.text) })
      case "session.tool.success":
      case "session.tool.failed":
        return instance.toolCalls.endAll(session, data.id)
      case "permission.asked": {
        // The request for a schedule's check names no call.
        const forSchedule = !data.source && data.metadata?.unattended
        const calls = forSchedule ? instance.toolCalls.of(session, "opencode_schedule_create") : instance.toolCalls.under(session, data.source?.id)
        return prompts.permission(session, data.id, calls, { type: data.action, patterns: data.resources, always: data.save, metadata: data.metadata })
      }
      case "permission.replied":
        return prompts.settled(data.requestID)
      case "form.created": {
        const { id, sessionID, metadata, fields } = data.form
        const call = `${sessionID} ${metadata?.tool?.id}`
        forms.set(id, call)
        return prompts.question(sessionID, id, fields.map(describeField), answerers.has(call))
      }
      case "form.replied":
      case "form.cancelled":
        forms.delete(data.id)
        return prompts.settled(data.id)
    }
  })

  // Plugins cannot reply to a form, so an answer from the desktop ends the tool that opened it.
  await ctx.tool.transform((/** @type {any} */ tools) =>
    tools.update("question", (/** @type {any} */ tool) => {
      const ask = tool.execute
      tool.execute = async (/** @type {any} */ input, /** @type {any} */ call) => {
        const key = `${call.sessionID} ${call.id}`
        const answered = new AbortController()
        const fromDesktop = new Promise((resolve) => answerers.set(key, (answers) => resolve(questionResult(input.questions, answers))))
        try {
          return await Promise.race([ask(input, { ...call, signal: AbortSignal.any([call.signal, answered.signal]) }), fromDesktop])
        } finally {
          answerers.delete(key)
          answered.abort()
        }
      }
    }),
  )
  await ctx.session.hook("experimental.idle", (/** @type {any} */ { sessionID, background }) => {
    if (background?.some((/** @type {any} */ work) => work.kind === "subagent")) instance.emit("delegated", { session: sessionID })
  })
}

/** @param {any} field */
function describeField({ title, description, type, options, custom }) {
  return { text: description ?? title, options: options ?? [], multiple: type === "multiselect", custom: custom === true }
}

/**
 * @param {{question: string}[]} questions
 * @param {string[][]} answers
 */
function questionResult(questions, answers) {
  const lines = questions.map(({ question }, i) => `${JSON.stringify(question)}: ${answers[i].join(", ") || "(no answer)"}`)
  return { output: { answers }, metadata: { answers }, content: `The user answered.\n${lines.join("\n")}` }
}
