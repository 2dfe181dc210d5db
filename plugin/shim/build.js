// The generator replaces this file with the values of one installation.

/** The lacode binary. */
export const BINARY = ""
/** The number of the protocol that this shim speaks. */
export const FORMAT = 0
/** Tells this shim from another one that the process loaded before an upgrade. */
export const BUILD = ""
