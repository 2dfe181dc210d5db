// What a failed request to the model says, and when it is tried again.

/**
 * Reads a provider's error: `429: {"message": "…"}` in pi, and `429 … retry-after-ms=1000` and a second line in omp.
 * @param {any} message
 */
export function failureOf({ errorMessage, errorStatus }) {
  const [, status, rest] = /^(?:([45]\d\d):? )?(.*)/s.exec(String(errorMessage ?? "")) ?? []
  const text = messageIn(rest) ?? rest.split("\n")[0]
  return {
    status: Number(errorStatus ?? status ?? 0),
    message: text.replace(/ retry-after-ms=(\d+)/, (_, ms) => `; retry after ${Math.ceil(ms / 1000)} s`),
  }
}

/**
 * failureOf for the pool, whose rules also read the fields of a body that is JSON.
 * @param {any} message
 * @param {{status: number, headers: object} | undefined} response The request's, which only pi shows.
 */
export function failureForPool(message, response) {
  const failure = failureOf(message)
  const text = String(message.errorMessage ?? "")
  const refused = response && response.status >= 400
  return { ...failure, body: text.includes("{") ? text : "", ...(refused && { status: response.status, headers: response.headers }) }
}

/**
 * @param {string} json
 * @returns {string | undefined}
 */
function messageIn(json) {
  try {
    const body = JSON.parse(json)
    return [body.error?.message, body.message].find((text) => typeof text === "string")
  } catch {
    return undefined
  }
}

/**
 * How long pi waits after a number of failures in a row, or 0 if it gives up. It ignores what the provider asks for.
 * @param {{enabled?: boolean, maxRetries?: number, baseDelayMs?: number, maxAgentDelayMs?: number} | undefined} settings
 * @param {any} message
 * @param {number} failures
 */
export function retryDelay(settings, message, failures) {
  const { enabled = true, maxRetries = 3, baseDelayMs = 2000, maxAgentDelayMs = 60_000 } = settings ?? {}
  const { status } = failureOf(message)
  const refused = status >= 400 && status < 500 && status !== 429
  if (!enabled || refused || failures > maxRetries) return 0
  return Math.min(baseDelayMs * 2 ** (failures - 1), maxAgentDelayMs)
}
