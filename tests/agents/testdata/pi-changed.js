// Loads lacode.js as a later pi or omp might: with no call for a message or an interrupt, and a UI object that cannot be changed.
export default async function (pi) {
  const { default: lacode } = await import(`${process.env.HOME}/.${"pi" in pi ? "omp" : "pi"}/agent/extensions/lacode.js`)
  const changed = (ctx) => {
    const ui = Object.freeze({ notify: (...args) => ctx.ui.notify(...args) })
    return { ui, cwd: ctx.cwd, hasUI: ctx.hasUI, sessionManager: ctx.sessionManager, isIdle: () => ctx.isIdle() }
  }
  lacode({ ...("pi" in pi && { pi: {} }), on: (name, handle) => pi.on(name, (event, ctx) => handle(event, changed(ctx))) })
}
