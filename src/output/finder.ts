import type { RE2JS } from 're2js'
import { GatewayError, messageOf } from '../errors.js'
import { re2 } from './re2.js'

/** What a caller looks for within one line. */
export interface LineQuery {
  query: string
  regex: boolean
  ignoreCase: boolean
}

/** Compiles for an engine that needs linear time. */
export function compileQuery(query: string, ignoreCase: boolean): RE2JS {
  try {
    return re2().compile(query, ignoreCase ? re2().CASE_INSENSITIVE : 0)
  } catch (error) {
    throw new GatewayError('invalid_value', `Invalid regular expression: ${messageOf(error)}`)
  }
}

/** A capital sigma becomes another letter at the end of a word, which a part of the word would not match. */
const lowerCase = (text: string): string => text.toLowerCase().replaceAll('ς', 'σ')

/** Where a line holds the query, or -1. */
export function finderOf({ query, regex, ignoreCase }: LineQuery): (line: string) => number {
  if (!regex) {
    const lowered = lowerCase(query)
    return (line) => (ignoreCase ? lowerCase(line).indexOf(lowered) : line.indexOf(query))
  }
  const pattern = compileQuery(query, ignoreCase)
  return (line) => {
    // Most lines do not match, and the engine is far quicker when it need not say where.
    if (!pattern.test(line)) return -1
    const matcher = pattern.matcher(line)
    return matcher.find() ? matcher.start() : -1
  }
}

/** A secret starts and ends with a character that is part of a word or is not. A match must hold for both. */
const SECRET_EDGES = ['x', ' ']

interface Span {
  start: number
  end: number
}

/**
 * Whether a line of a text holds a match that no secret has a part in. Matching the redacted line would not do: a
 * search for `guess|REDACTED` would then tell whether the guess is right.
 */
export function openFinderOf(asked: LineQuery): (text: string, line: Span, secrets: Span[]) => boolean {
  const holds = pieceFinderOf(asked)
  return (text, line, secrets) => {
    const standIns = (isEdge: boolean): string[] => (isEdge ? [''] : SECRET_EDGES)
    const pieceHolds = (start: number, end: number): boolean =>
      (start < end || line.start === line.end) &&
      standIns(start === line.start).every((before) =>
        standIns(end === line.end).every((after) => holds(before, text.slice(start, end), after)),
      )
    let from = line.start
    for (const { start, end } of secrets) {
      if (end <= line.start || start >= line.end) continue
      if (pieceHolds(from, start)) return true
      from = end
    }
    return pieceHolds(from, line.end)
  }
}

/** `before` and `after` stand for a secret beside the piece. Anchors see them, but a match cannot include them. */
function pieceFinderOf(asked: LineQuery): (before: string, piece: string, after: string) => boolean {
  const find = finderOf(asked)
  if (!asked.regex) return (_, piece) => find(piece) >= 0
  // An open `\Q` would quote the bracket around it too.
  const closed = asked.query.replace(/\\Q(.*?)(?:\\E|$)|\\./gs, (all, quoted) =>
    quoted === undefined ? all : `\\Q${quoted}\\E`,
  )
  const patterns = new Map<string, RE2JS>()
  return (before, piece, after) => {
    const source = `${before && '.'}(?:${closed})${after && '.'}`
    const pattern = patterns.get(source) ?? compileQuery(source, asked.ignoreCase)
    patterns.set(source, pattern)
    return pattern.test(before + piece + after)
  }
}
