// What each kind of dialog asks, in the protocol's terms, and what its caller gets for an answer.

/**
 * @typedef {object} Form
 * @property {object} prompt The data of the event "asked".
 * @property {(answer: any) => unknown} [result] Left out for a dialog that only the terminal can answer.
 */

/** @typedef {{label: string, description?: string}} Option */

/** A choice that begins like this may let something happen, which makes its dialog a permission. */
const GRANTS = /^\W*(yes|no|ok|allow|always|approve|accept|grant|permit|trust|confirm|proceed|continue|run|execute|deny|block|reject)\b/i
/** These never ask anything themselves, so a dialog during one of them is likely to guard it. */
const BUILT_IN = ["bash", "read", "write", "edit", "grep", "find", "glob", "ls"]

/**
 * By the name of the UI's method, with that method's arguments.
 * @type {Record<string, (args: any[], calls: import("./calls.js").Calls) => Form>}
 */
export const FORMS = {
  confirm: ([title, message], calls) => confirmation([title, message].filter(Boolean).join("\n"), calls, true, false),
  select: ([title, items, settings], calls) => selection(String(title), items, settings, calls),
  input: ([title, placeholder]) => ({
    prompt: { questions: [{ text: placeholder ? `${title} (${placeholder})` : String(title), custom: true }], answerable: true },
    result: ({ answers }) => answers[0][0],
  }),
  askDialog: ([questions]) => questionnaire(questions),
  editor: ([title]) => announcement(title),
  custom: () => announcement("A screen in the terminal waits for you."),
}

/**
 * @param {unknown} text
 * @returns {Form}
 */
export function announcement(text) {
  return { prompt: { questions: [{ text: String(text) }] } }
}

/**
 * @param {string} text
 * @param {import("./calls.js").Calls} calls
 * @param {unknown} yes
 * @param {unknown} no
 * @returns {Form}
 */
function confirmation(text, calls, yes, no) {
  return { prompt: { dialog: { text, calls: calls.underWay() } }, result: ({ choice }) => (choice === "yes" ? yes : no) }
}

/**
 * @param {string} text
 * @param {(string | Option)[]} items
 * @param {any} settings
 * @param {import("./calls.js").Calls} calls
 * @returns {Form}
 */
function selection(text, items, settings, calls) {
  const options = items.map(optionOf)
  const labels = options.map(({ label }) => label)
  const plain = options.every(({ description }) => !description) ? JSON.stringify(labels) : ""
  const permission = plain === `["Approve","Deny"]` && calls.approval(text)
  if (permission) return { prompt: { permission }, result: ({ decision }) => (decision === "once" ? "Approve" : "Deny") }
  if (plain === `["Yes","No"]`) return confirmation(text, calls, "Yes", "No")
  if (options.length === 0) return announcement(text)

  const underWay = calls.underWay()
  if (settings?.blockedKind === "permission" || labels.some((label) => GRANTS.test(label)) || underWay.some(({ tool }) => BUILT_IN.includes(tool))) {
    // Options are numbered from 1. Any other choice cancels.
    return { prompt: { dialog: { text, options, calls: underWay } }, result: ({ choice }) => labels[Number(choice) - 1] }
  }
  return { prompt: { questions: [{ text, options }], answerable: true }, result: ({ answers }) => labels.find((label) => label === answers[0][0]) }
}

/**
 * @param {string | Option} item
 * @returns {Option}
 */
function optionOf(item) {
  return typeof item === "string" ? { label: item } : { label: String(item.label), description: String(item.description ?? "") }
}

/**
 * omp's own dialog for its ask tool.
 * @param {{id: string, question: string, options: Option[], multi?: boolean}[]} asked
 * @returns {Form}
 */
function questionnaire(asked) {
  const questions = asked.map((q) => ({ text: String(q.question), options: q.options.map(optionOf), multiple: Boolean(q.multi), custom: true }))
  /** @param {{answers: string[][]}} answer */
  const result = ({ answers }) => ({
    kind: "submit",
    results: questions.map(({ text, options, multiple }, i) => {
      const labels = options.map(({ label }) => label)
      const selectedOptions = answers[i].filter((given) => labels.includes(given))
      const customInput = answers[i].filter((given) => !labels.includes(given)).join(", ") || undefined
      return { id: asked[i].id, question: text, options: labels, multi: multiple, selectedOptions, customInput }
    }),
  })
  return { prompt: { questions, answerable: true }, result }
}
