// An install writes this file anew, with the path of the machine's lacode.
export const binary = "lacode"
