import { createRequire } from 'node:module'
import type { RE2JS } from 're2js'

const require = createRequire(import.meta.url)

/** The linear-time engine for patterns from outside. Most threads never meet one, so it loads at its first use. */
export const re2 = (): typeof RE2JS => require('re2js').RE2JS
