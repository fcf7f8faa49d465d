import { isAscii, isUtf8 } from 'node:buffer'
import { GatewayError } from '../../errors.js'
import { looksBinary } from '../../git/objects.js'
import { listSome } from '../../output/text.js'
import { isWideText } from '../reading/file-text.js'

// Text here is raw: one character for each byte, so that bytes which are not UTF-8 survive an edit.

const MOST_COUNTED = 20
const MARKER = /<REDACTED:[A-Z_]+>/g

export interface Span {
  start: number
  end: number
}

type FindSecrets = (text: string) => Span[]

export const toRaw = (text: string): string => Buffer.from(text).toString('latin1')
export const withCrlf = (text: string): string => text.replace(/\r?\n/g, '\r\n')
export const usesOnlyCrlf = (text: string): boolean => text.includes('\r\n') && withCrlf(text) === text

const BOM = toRaw('\ufeff')

export interface Replacement {
  oldText: string
  newText: string
  /** Without it, the old text must stand in one place only. */
  everywhere: boolean
  maxBytes: number
}

/** Gives the new text, the line of the first place that changed, and how many did. */
export function replaceIn(
  old: string,
  { oldText, newText, everywhere, maxBytes }: Replacement,
  path: string,
  findSecrets: FindSecrets,
): { raw: string; line: number; places: number } {
  const isForeign = isNotUtf8(old)
  if (isForeign && (isWideText(old) || !isAscii(Buffer.from(oldText + newText)))) throw wouldDamage(path)
  const secrets = findSecrets(old)
  const matches = findMatches(old, toRaw(oldText), secrets, everywhere)
  requireMatch(old, matches, everywhere, secrets, path)
  const forms = { plain: toRaw(newText), crlf: toRaw(withCrlf(newText)) }
  const moved = secrets.map((secret) => ({ ...secret }))
  let [raw, position, lineEnd, passed] = ['', 0, -1, 0]
  const keepUpTo = (end: number): void => {
    const shift = raw.length - position
    for (let secret = moved[passed]; secret && secret.start < end; secret = moved[++passed])
      Object.assign(secret, { start: secret.start + shift, end: secret.end + shift })
    raw += old.slice(position, end)
  }
  const lastLineEnd = old.lastIndexOf('\n')
  for (const { start, end } of matches) {
    // In Shift-JIS and its kin, a byte from `0` upwards can be the second half of a character.
    if (isForeign && old.charCodeAt(start - 1) > 0x7f && old.charAt(start) >= '0') throw wouldDamage(path)
    if (start > lineEnd) lineEnd = start > lastLineEnd ? lastLineEnd : old.indexOf('\n', start)
    keepUpTo(start)
    raw += old[lineEnd - 1] === '\r' ? forms.crlf : forms.plain
    position = end
    if (everywhere && raw.length > maxBytes)
      throw new GatewayError('too_large', `'${path}' would pass the limit of ${maxBytes} bytes (--max-file-bytes).`)
  }
  keepUpTo(old.length)
  requireStillHidden(moved, findSecrets(raw))
  requireSafeChange(old, raw, path)
  return { raw, line: lineAt(old, matches[0]?.start ?? 0), places: matches.length }
}

/** A whole new text in the old one's line endings, and with its byte order mark. */
export function replaceAll(old: string, content: string, path: string): string {
  if (isWideText(old) || (isNotUtf8(old) && !looksBinary(old))) throw wouldDamage(path)
  const raw = toRaw(usesOnlyCrlf(old) ? withCrlf(content) : content)
  return old.startsWith(BOM) && !raw.startsWith(BOM) ? BOM + raw : raw
}

/** Matches inside a secret are dropped before counting, so that no answer tells what a secret holds. */
function findMatches(content: string, wanted: string, secrets: Span[], everywhere: boolean): Span[] {
  const matches: Span[] = []
  // Models write LF, whatever the file has.
  for (const form of new Set([wanted, withCrlf(wanted)])) {
    let next = 0
    for (let start = content.indexOf(form); start >= 0 && (everywhere || matches.length < MOST_COUNTED); ) {
      const end = start + form.length
      while ((secrets[next]?.end ?? Infinity) <= start) next++
      const splitsLineEnd = form.startsWith('\n') && content[start - 1] === '\r'
      const isMatch = !splitsLineEnd && (secrets[next]?.start ?? Infinity) >= end
      if (isMatch) matches.push({ start, end })
      start = content.indexOf(form, isMatch && everywhere ? end : start + 1)
    }
  }
  let reached = 0
  const isClear = ({ start, end }: Span): boolean => {
    if (start < reached) return false
    reached = end
    return true
  }
  return everywhere ? matches.sort((one, other) => one.start - other.start).filter(isClear) : matches
}

function requireMatch(content: string, matches: Span[], everywhere: boolean, secrets: Span[], path: string): void {
  if (matches.length === 1 || (everywhere && matches.length > 0)) return
  if (matches.length === 0) {
    const hidden = listSome([
      ...new Set(secrets.slice(0, MOST_COUNTED).map(({ start }) => `${lineAt(content, start)}`)),
    ])
    throw new GatewayError(
      'not_found',
      hidden
        ? `old_text was not found in '${path}' outside its redacted values (line ${hidden}). Text in or across a redacted secret never matches, even one that you wrote. Edit the text around it, or write the whole file.`
        : `old_text was not found in '${path}'. Copy it exactly from the file.`,
    )
  }
  const lines = matches.map(({ start }) => lineAt(content, start)).join(', ')
  throw new GatewayError(
    'invalid_value',
    `old_text is ambiguous: it matches ${matches.length}${matches.length === MOST_COUNTED ? ' or more' : ''} times in '${path}', at lines ${lines}. Add text around it.`,
  )
}

/** Some secrets are known by the text around them, which an edit could change to uncover them. `moved` is where each now is. */
export function requireStillHidden(moved: Span[], found: Span[]): void {
  if (moved.every(({ start, end }) => found.some((secret) => secret.start <= start && secret.end >= end))) return
  throw new GatewayError(
    'check_failed',
    'That edit would uncover a redacted secret beside it. To take the secret out, write the whole file.',
  )
}

/** For a change to part of a file. */
export function requireSafeChange(old: string, raw: string, path: string): void {
  const beyondAscii = (text: string): string => text.replace(/[^\x80-\xff]+/g, '')
  if (raw !== old && isNotUtf8(old) && (isWideText(old) || beyondAscii(raw) !== beyondAscii(old)))
    throw wouldDamage(path)
  requireNoNewMarker(old, raw, path)
}

/** A marker that the file has already, as a page about redaction does, may stay. */
export function requireNoNewMarker(old: string, raw: string, path: string): void {
  const spare = new Map<string, number>()
  for (const [marker] of old.matchAll(MARKER)) spare.set(marker, (spare.get(marker) ?? 0) + 1)
  for (const [marker] of raw.matchAll(MARKER)) {
    const left = spare.get(marker) ?? 0
    if (left === 0)
      throw new GatewayError(
        'check_failed',
        `The text would add a <REDACTED:...> marker to '${path}', where it would replace a real secret. Change only the text around a secret.`,
        'move-file',
      )
    spare.set(marker, left - 1)
  }
}

export const isNotUtf8 = (raw: string): boolean => isWideText(raw) || !isUtf8(Buffer.from(raw, 'latin1'))

function wouldDamage(path: string): GatewayError {
  const advice = 'Where ASCII shows as itself, replace ASCII with ASCII, starting after another ASCII character.'
  return new GatewayError(
    'invalid_value',
    `'${path}' is not UTF-8, and this write would damage it. ${advice} To start afresh in UTF-8, delete the file first.`,
  )
}

function lineAt(content: string, offset: number): number {
  return content.slice(0, offset).split('\n').length
}
