import type { RE2JS } from 're2js'
import { findPrivateKeys } from './private-keys.js'
import { re2 } from './re2.js'
import { findAssignments } from './secret-assignments.js'
import { findTokens, type Secret } from './secret-formats.js'
import { findByPlace } from './secret-places.js'

export type RedactionCounts = Record<string, number>

const WINDOW = 128 * 1024
/** A secret that starts this close to the end of a window may be incomplete, so it is scanned again. */
const OVERLAP = 8 * 1024

/** Compiles a pattern that a user wrote, for an engine that needs linear time. Throws when it is invalid. */
export function compilePattern(source: string): RE2JS {
  return re2().compile(re2().translateRegExp(source), re2().MULTILINE)
}

export class Redactor {
  readonly #custom: RE2JS[]

  constructor(customPatterns: readonly string[] = []) {
    this.#custom = customPatterns.map(compilePattern)
  }

  /** The secrets in a text, in order and without overlap. */
  find(text: string): Secret[] {
    const found = [
      ...findPrivateKeys(text),
      ...findTokens(text),
      ...findByPlace(text),
      ...this.#findCustom(text),
      ...findAssignments(text),
    ].sort((a, b) => a.start - b.start)
    const secrets: Secret[] = []
    for (const secret of found) {
      const last = secrets.at(-1)
      if (!last || secret.start >= last.end) secrets.push(secret)
      else secrets[secrets.length - 1] = merge(last, secret)
    }
    return secrets
  }

  text(text: string, counts?: RedactionCounts): string {
    return replaceSecrets(text, this.find(text), counts)
  }

  /** Redacts in bounded memory. The result does not depend on how the text was cut into chunks. */
  async *stream(
    chunks: AsyncIterable<string> | Iterable<string>,
    counts?: RedactionCounts,
    keepLines = false,
  ): AsyncGenerator<string> {
    let pending = ''
    for await (const chunk of chunks) {
      pending += chunk
      while (pending.length >= WINDOW) {
        const window = pending.slice(0, WINDOW)
        const secrets = this.find(window)
        const cut = safeCut(window, secrets)
        const before = secrets.filter(({ end }) => end <= cut)
        yield replaceSecrets(window.slice(0, cut), before, counts, keepLines)
        pending = pending.slice(cut)
      }
    }
    yield replaceSecrets(pending, this.find(pending), counts, keepLines)
  }

  *#findCustom(text: string): Generator<Secret> {
    for (const pattern of this.#custom) {
      for (const matcher = pattern.matcher(text); matcher.find(); ) {
        const [start, end] = [matcher.start(), matcher.end()]
        if (end > start) yield { start, end, kind: 'CUSTOM', sure: false }
      }
    }
  }
}

/** Two finds that overlap, as one. A known format names it, and keeps it sure. */
function merge(first: Secret, second: Secret): Secret {
  const { kind, sure } = second.sure && !first.sure ? second : first
  const lead = Math.min(first.lead ?? first.start, second.lead ?? second.start)
  return { start: first.start, end: Math.max(first.end, second.end), kind, sure, lead }
}

function safeCut(window: string, secrets: Secret[]): number {
  const limit = WINDOW - OVERLAP
  const lineStart = window.lastIndexOf('\n', limit) + 1
  // Inside a long line, stay clear of surrogate pairs and of the markers that `untrusted.ts` defuses.
  const tail = /(<{1,3}[^<]{0,24}|[\ud800-\udbff])$/.exec(window.slice(limit - 27, limit))?.[0] ?? ''
  const cut = lineStart > OVERLAP ? lineStart : limit - tail.length
  // A value stays in one window with the name that gives it away.
  const earlier = secrets.reduceRight((at, { start, end, lead = start }) => (lead < at && at < end ? lead : at), cut)
  if (earlier > OVERLAP) return earlier
  return secrets.find(({ start, end, lead = start }) => lead < cut && cut < end)?.end ?? cut
}

function replaceSecrets(text: string, secrets: Secret[], counts: RedactionCounts = {}, keepLines = false): string {
  let result = ''
  let position = 0
  for (const { start, end, kind } of secrets) {
    const lines = keepLines ? text.slice(start, end).split('\n') : ['']
    result += text.slice(position, start) + lines.map(() => `<REDACTED:${kind}>`).join('\n')
    position = end
    counts[kind] = (counts[kind] ?? 0) + 1
  }
  return result + text.slice(position)
}

/** A copy of a JSON value with `change` applied to each string and key. */
export function mapStrings<T>(value: T, change: (text: string, key?: string) => string, key?: string): T {
  if (typeof value === 'string') return change(value, key) as T
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change, key)) as T
  if (typeof value !== 'object' || value === null) return value
  const entries = Object.entries(value).map(([name, item]) => [change(name), mapStrings(item, change, name)])
  return Object.fromEntries(entries)
}
