// Loads the shim from ~/lacode.mjs, in an opencode whose reply calls fail while ~/failing exists.
import { existsSync } from "node:fs"
import { homedir } from "node:os"

const { default: shim } = await import(`${homedir()}/lacode.mjs`)

function failIfTold() {
  if (existsSync(`${homedir()}/failing`)) throw new Error("the database is locked")
}

export default {
  id: shim.id,
  server(ctx, options) {
    const http = ctx.client._client
    const post = http.post
    http.post = async (request) => {
      if (request.url.endsWith("/reply")) failIfTold()
      return post(request)
    }
    return shim.server(ctx, options)
  },
  setup(ctx) {
    const reply = async (request) => {
      failIfTold()
      return ctx.permission.reply(request)
    }
    return shim.setup({ ...ctx, permission: { ...ctx.permission, reply } })
  },
}
