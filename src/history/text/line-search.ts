import type { Sieve } from '../../git/pickaxe.js'
import { compileQuery, finderOf, type LineQuery } from '../../output/finder.js'
import { bitsOf, hasBits } from './block-filter.js'

/** Texts of which every matching line holds at least one. */
type Need = string[]

/** What re2js has worked out that any match must hold: one text, all of some parts, or any of them. */
interface Prefilter {
  type: number
  str: string
  subs: Prefilter[]
}
const [EXACT, ALL, ANY] = [1, 2, 3]

/** One query, in the forms that narrow a search step by step: for filters, for git, for bytes, and for lines. */
export class LineSearch {
  readonly sieve: Sieve
  readonly #bits: number[][][]
  /** The needs as patterns for bytes, the most telling first. */
  readonly #patterns: RegExp[]
  readonly #find: (line: string) => number

  constructor(asked: LineQuery) {
    this.#find = finderOf(asked)
    const flagged = asked.regex && asked.query.startsWith('(?i)')
    const ignoreCase = asked.ignoreCase || flagged
    // The engine names no texts for a pattern that ignores case, so it is asked about the one that does not.
    const prefilter: Prefilter | null = asked.regex
      ? compileQuery(asked.query.slice(flagged ? '(?i)'.length : 0), false).re2().prefilter
      : { type: EXACT, str: asked.query, subs: [] }
    const needs = prefilter ? needsOf(prefilter, ignoreCase) : []
    this.sieve = { texts: needs[0] ?? [], ignoreCase }
    this.#bits = needs.map((need) => need.map(bitsOf))
    this.#patterns = needs.map((need) => new RegExp(need.map(asBytePattern).join('|'), ignoreCase ? 'i' : ''))
  }

  mayBeBehind(filter: Buffer): boolean {
    return this.#bits.every((need) => need.some((bits) => hasBits(filter, bits)))
  }

  /** `bytes` has one character for each byte. */
  mayBeIn(bytes: string): boolean {
    return this.#patterns.every((pattern) => pattern.test(bytes))
  }

  /** The matching lines, decoded. */
  linesIn(bytes: string): string[] {
    if (!this.mayBeIn(bytes)) return []
    const lines =
      this.#patterns.length === 0
        ? decode(bytes).split('\n').slice(0, -1)
        : bytes.split('\n').flatMap((line) => (this.mayBeIn(line) ? decode(line) : []))
    return lines.filter((line) => this.#find(line) >= 0)
  }
}

const decode = (bytes: string): string => Buffer.from(bytes, 'latin1').toString()
const asBytePattern = (text: string): string => Buffer.from(text).toString('hex').replace(/../g, '\\x$&')
const shortestOf = (need: Need): number => Math.min(...need.map((text) => Buffer.byteLength(text)))

/** The most telling need comes first. */
function needsOf({ type, str, subs }: Prefilter, ignoreCase: boolean): Need[] {
  const ofSubs = subs.map((sub) => needsOf(sub, ignoreCase))
  if (type === ANY) return ofSubs.every(([best]) => best) ? [ofSubs.flatMap(([best = []]) => best)] : []
  const needs = type === EXACT ? fixedParts(str, ignoreCase).map((part) => [part]) : type === ALL ? ofSubs.flat() : []
  return needs.sort((a, b) => shortestOf(b) - shortestOf(a))
}

/** The parts of a text whose bytes are known, but for ASCII case. A byte that is not UTF-8 reads as U+FFFD. */
function fixedParts(text: string, ignoreCase: boolean): string[] {
  const otherCases = /[^\P{Changes_When_Casemapped}a-zA-Z]/gu
  return (ignoreCase ? text.replace(otherCases, '\n') : text)
    .toWellFormed()
    .split(/[\0\n\ufffd]/)
    .filter(Boolean)
}
