import js from "@eslint/js"

export default [
  { ignores: ["plugin/bundles/"] },
  js.configs.recommended,
  // tsc reports undefined names, and knows the runtime's globals.
  { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error", "no-shadow": "error" } },
]
