// The plugin as both opencodes load it. Features attach in the order of these lists.
import { startV1 } from "./v1.js"
import { startV2 } from "./v2.js"
import { IS_CHECK } from "./check.js"
import { checkV1, checkV2 } from "./opencode-check.js"
import { kitsV1, kitsV2 } from "./kits.js"
import { mapV1 } from "./v1-map.js"
import { mapV2 } from "./v2-map.js"
import { mergeV1 } from "./v1-merge.js"
import { mergeV2 } from "./v2-merge.js"
import { noticesV1 } from "./v1-notices.js"
import { noticesV2 } from "./v2-notices.js"
import { stopV2 } from "./v2-stop.js"
import { unpooledV1, unpooledV2 } from "./unpooled.js"
import { routingV1 } from "./v1-routing.js"
import { routingV2 } from "./v2-routing.js"

/** @type {import("./v1.js").FeatureV1[]} */
const featuresV1 = [
  noticesV1,
  mergeV1,
  kitsV1,
  mapV1,
  routingV1,
  unpooledV1,
]

/** @type {import("./v2.js").FeatureV2[]} */
const featuresV2 = [
  noticesV2,
  stopV2,
  mergeV2,
  kitsV2,
  mapV2,
  routingV2,
  unpooledV2,
]

// Routing moves nothing during `lacode pool check`. It is there so that a trial has the tools of a real subagent.
const checkingV1 = [mergeV1, checkV1, routingV1]
const checkingV2 = [mergeV2, checkV2, routingV2]

export const plugin = {
  id: "lacode",
  /** @type {(ctx: any, options?: object) => Promise<object>} */
  server: (ctx, options) => startV1(ctx, options, IS_CHECK ? checkingV1 : featuresV1),
  // opencode 1 calls setup too, with a context that has no sessions.
  /** @type {(ctx: any) => Promise<unknown> | undefined} */
  setup: (ctx) => (ctx.session && ctx.event ? startV2(ctx, IS_CHECK ? checkingV2 : featuresV2) : undefined),
}
