import { isUtf8 } from 'node:buffer'

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the bytes that text does not have
const CONTROL = /[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f\x7f]/g
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g
const SAMPLE = 64 * 1024

// All of these take one character for each byte.

const spell = (bytes: string): string =>
  Buffer.from(bytes, 'latin1').toString('hex').toUpperCase().replace(/../g, '<$&>')

/** As UTF-8, with each byte that is no text spelled out as in `<00>`. */
export function spellBytes(bytes: string): string {
  return bytes.replace(CONTROL, spell).replace(SEQUENCE, (sequence) => {
    const buffer = Buffer.from(sequence, 'latin1')
    return isUtf8(buffer) ? buffer.toString() : spell(sequence)
  })
}

/** A line of a UTF-16 file as git cuts it, which leaves half of the newline on one side. */
export function spellWideLine(bytes: string, order: 'le' | 'be'): string {
  const whole = bytes.length % 2 === 0 ? bytes : order === 'le' ? bytes.replace(/^\0/, '') : bytes.replace(/\0$/, '')
  if (whole.length % 2 === 1) return spellBytes(bytes)
  const buffer = Buffer.from(whole, 'latin1')
  const wide = (order === 'le' ? buffer : buffer.swap16())
    .toString('utf16le')
    .replace(/^\ufeff/, '')
    .toWellFormed()
    .replace(CONTROL, spell)
  // A program may read the same bytes as plain text, so both readings are shown.
  return /[ -~]{4}/.test(bytes) ? `${spellBytes(bytes)} <as UTF-16: ${wide}>` : wide
}

export type ContentKind = 'text' | 'le' | 'be' | 'binary'

/** A stray NUL makes no binary of a script. */
export function kindOfContent(bytes: string): ContentKind {
  if (bytes.startsWith('\xff\xfe') || /^(?:[\t-~]\0){4}/.test(bytes)) return 'le'
  if (bytes.startsWith('\xfe\xff') || /^(?:\0[\t-~]){4}/.test(bytes)) return 'be'
  const sample = bytes.slice(0, SAMPLE)
  const odd = sample.length - sample.replace(CONTROL, '').length
  return odd > Math.max(2, sample.length / 20) && !bytes.startsWith('#') ? 'binary' : 'text'
}

/** The whole lines of text inside a binary, with their numbers. A shell would run them. */
export function readableLines(bytes: string): { number: number; text: string }[] {
  return bytes.split('\n').flatMap((line, at) => {
    const letters = line.replace(/[^\t -~]/g, '').length
    return letters >= 6 && letters > line.length * 0.9 ? { number: at + 1, text: spellBytes(line) } : []
  })
}
