// Turns the stand-in refusals of a kit's agent into questions, without loosening any rule of the user's.
//
// In opencode the last rule that matches wins, and an agent's own rules come last. So an "ask" in an
// agent's file would undo a "deny" of the user's. The file says "deny" instead, and lists those rules
// under the permission "lacode-ask". Here, where all the user's rules are known, each becomes a question.

/** @typedef {{action: string, resource: string, effect: string}} Rule */

const MARK = "lacode-ask"

/**
 * @param {Rule[]} rules All of an agent's rules, in order.
 * @param {(action: string) => string} spell Gives this opencode's name for an action in the file.
 * @returns {Rule[] | undefined} Undefined for an agent that has no stand-ins. The rules before the mark keep their places.
 */
export function withQuestions(rules, spell) {
  const first = rules.findIndex(({ action }) => action === MARK)
  if (first < 0) return undefined
  const theirs = rules.slice(0, first)
  // Each is listed as its action, a space and its pattern.
  const standIns = new Set(rules.filter(({ action }) => action === MARK).map(({ resource }) => resource.replace(/^\S+/, spell)))
  const ours = rules.slice(first).flatMap((rule) => {
    if (rule.action === MARK) return []
    return rule.effect === "deny" && standIns.has(`${rule.action} ${rule.resource}`) ? question(rule, theirs) : [rule]
  })
  return [...theirs, ...ours]
}

/**
 * Makes the rules that ask for all that a stand-in matches, but for what the user's rules deny.
 * @param {Rule} standIn
 * @param {Rule[]} theirs
 * @returns {Rule[]}
 */
function question({ action, resource }, theirs) {
  const rules = [{ action, resource, effect: "ask" }]
  /** What the new rules reach. Within that, each of the user's rules is repeated in its order, with "ask" for "allow". */
  const reached = new Set([resource])
  for (const rule of theirs) {
    if (!covers(rule.action, action)) continue
    const effect = rule.effect === "deny" ? "deny" : "ask"
    for (const pattern of [...reached]) {
      if (covers(rule.resource, pattern)) {
        rules.push({ action, resource: pattern, effect })
      } else if (covers(pattern, rule.resource)) {
        rules.push({ action, resource: rule.resource, effect })
      } else if (effect === "deny" && mayOverlap(pattern, rule.resource)) {
        // No one pattern stands for what the two have in common, so the user's refusal is repeated whole.
        rules.push({ action, resource: rule.resource, effect })
        reached.add(rule.resource)
      }
    }
  }
  return rules
}

/**
 * True if a pattern matches all that another does. As in opencode, "git push *" also matches "git push".
 * @param {string} wide
 * @param {string} narrow
 */
function covers(wide, narrow) {
  const source = wide.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", "[^*]").replace(/ \.\*$/, "( .*)?")
  return new RegExp(`^${source}$`, "s").test(narrow)
}

/**
 * False only if two patterns start with different text, and so have no match in common.
 * @param {string} one
 * @param {string} other
 */
function mayOverlap(one, other) {
  const [a, b] = [one, other].map((pattern) => pattern.split(/[*?]/)[0].trimEnd())
  return a.startsWith(b) || b.startsWith(a)
}
