import { matchAt, type Secret } from './secret-formats.js'
import { looksRandom } from './secret-values.js'

const ARMOR = '[A-Z0-9 ]{0,40}PRIVATE KEY(?: BLOCK)?-----'
// A hunk can show a key without its BEGIN line, so the first bytes of the usual encodings count too.
const ENCODED_START = 'MII[A-Za-z0-9+/]{3}IBA(?:AK|DAN)|MIGHAgEAMB|MHcCAQEE|MC4CAQAw|b3BlbnNzaC1rZXktdjE'
const START = new RegExp(`(-----BEGIN ${ARMOR})|(?:${ENCODED_START})[A-Za-z0-9+/]{16,}=*`, 'g')
// What can part two lines of a key: line ends, their escapes, quotes, comment and diff prefixes, a hunk header
// and conflict markers.
const GAP = /(?:\\{1,2}[nr]|(?:@@|<{7}|\|{7}|>{7}) [^\n]{0,200}|[\s"'`,#*>]|\+(?=[\s"'`]|-----)|-(?!----[BE])){0,400}/y
const LINE = new RegExp(
  String.raw`(-----END ${ARMOR})|\+?(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{0,200}|([A-Za-z0-9+/=]+|\.{3})`,
  'y',
)
const FULL_LINE = 16
/** A whole line of PEM, OpenSSH or PGP within other text, perhaps after the `n` of an escape or a diff's sign. */
const WHOLE_LINE =
  '(?<![A-Za-z0-9+/])(?=[a-z0-9+/]{0,77}[A-Z])(?=[A-Z0-9+/]{0,77}[a-z])[A-Za-z0-9+/=]{64,77}(?![A-Za-z0-9+/])'
/** The next line of a key that a script writes or a log prints, with any text around it. Headers may come between. */
const WRAPPED = new RegExp(String.raw`(?:[^\n]{0,200}\n){1,4}?[^\n]{0,200}?(?:(-----END ${ARMOR})|${WHOLE_LINE})`, 'y')

/** Private-key blocks, whole or cut short. Code that only mentions the BEGIN line is left alone. */
export function* findPrivateKeys(text: string): Generator<Secret> {
  const starts = new RegExp(START)
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    const { end, hasBody, hasFullLine } = readWrapped(text, readBody(text, starts.lastIndex))
    const armored = match[1] !== undefined
    if (armored && !hasBody) continue
    yield { start: match.index, end, kind: 'PEM', sure: hasFullLine }
    starts.lastIndex = end
  }
}

interface Body {
  end: number
  hasBody: boolean
  hasFullLine: boolean
  isClosed: boolean
}

function readBody(text: string, from: number): Body {
  let end = from
  let hasFullLine = false
  let shortLines = 0
  for (let position = from; shortLines < 12; position = LINE.lastIndex) {
    GAP.lastIndex = position
    GAP.test(text)
    LINE.lastIndex = GAP.lastIndex
    const line = LINE.exec(text)
    if (!line) break
    if (line[1]) return { end: LINE.lastIndex, hasBody: hasFullLine || shortLines > 0, hasFullLine, isClosed: true }
    if (line[2] && line[2].length >= FULL_LINE && !/^(?:x+|X+)$/.test(line[2])) {
      end = LINE.lastIndex
      hasFullLine = true
      shortLines = 0
    } else shortLines++
  }
  return { end, hasBody: hasFullLine, hasFullLine, isClosed: false }
}

/** Goes on where a body was not closed, since code may stand between its lines. */
function readWrapped(text: string, body: Body): Body {
  let { end, hasFullLine, isClosed } = body
  while (!isClosed) {
    const next = matchAt(WRAPPED, text, end)
    if (!next || (next[1] && !hasFullLine)) break
    end += next[0].length
    hasFullLine = true
    isClosed = next[1] !== undefined
  }
  return { end, hasBody: body.hasBody || hasFullLine, hasFullLine, isClosed }
}

const ALONE = /^[^A-Za-z0-9]{0,80}([A-Za-z0-9+/]{16,}={0,2}|[A-Za-z0-9+/]{2,}={1,2})(?:\\[nr]|[^A-Za-z0-9]){0,12}$/

const RUN = /(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{16,77}(?![A-Za-z0-9+/])/g
const isEncoded = (run: string): boolean =>
  /[a-z]/.test(run) && /[A-Z]/.test(run) && (run.length >= 64 || looksRandom(run, 16))

/** Whether a line holds what could be a line of a key. */
export function mayBeKeyLine(line: string): boolean {
  return ALONE.test(line) || (line.length < 500 && (line.match(RUN)?.some(isEncoded) ?? false))
}

/** For lines whose file is not at hand: hides each that could be of a key, as it would a certificate's. */
export function hideKeyLikeLines(text: string): string {
  return text.replace(/^(.*@@ )?(.*)$/gm, (line, front = '', rest) => {
    const body = ALONE.exec(rest)?.[1]
    return body && /[a-z]/.test(body) && /[A-Z]/.test(body) && /[\d+/=]/.test(body)
      ? front + rest.replace(body, '<REDACTED:PEM>')
      : line.replace(new RegExp(WHOLE_LINE, 'g'), '<REDACTED:PEM>')
  })
}
