import { GatewayError } from '../../errors.js'

// Text here is raw: one character for each byte.

export interface Hunk {
  /** Its line in the patch. */
  line: number
  /** What its header claims. A bare `@@` has none. */
  numbers: { oldStart: number; oldCount: number; newStart: number; newCount: number } | undefined
  /** Each with its sign, and with a newline unless the file ends there without one. */
  rows: string[]
}

export interface FilePatch {
  /** The lines that name the file, and those of a binary patch. */
  header: string[]
  hunks: Hunk[]
}

const NUMBERS = /^@@+ *-(\d+)(?:,(\d+))? +\+(\d+)(?:,(\d+))?/
const GIT_HEADER =
  /^(?:(?:old|new|deleted file|new file) mode|(?:copy|rename) (?:from|to)|(?:dis)?similarity index|index|Binary files) /
const STRUCTURE = /^(?:@@|diff |--- |```|Index: |={4}|\*{3} |From [0-9a-f]{40}|Only in |Binary files )/
const REMARK = /^(?:#|\/\/ |\(?[A-Z\x80-\xff][^;{}=]*[ :.!][^;{}=]*$)/
const BULLET = /^\+ [A-Za-z]+(?: \S+){2}/
const isBlank = (line: string | undefined): boolean => line === '' || line === '\r'

/** Reads a diff whose counts may be wrong and between whose hunks there may be remarks. No change is passed over. */
export function parseUnifiedDiff(text: string): FilePatch[] {
  const lines = text.replace(/\n$/, '').split('\n')
  const files: FilePatch[] = []
  let file: FilePatch | undefined
  // A mail's text may hold any line.
  let isMail = false
  for (let at = 0; at < lines.length; ) {
    const line = lines[at] as string
    if (line.startsWith('diff --git ') || namesFile(lines, at)) {
      const end = headerEnd(lines, at)
      file = { header: lines.slice(at, end), hunks: [] }
      files.push(file)
      at = end
    } else if (line.startsWith('@@')) {
      if (!file) throw invalid(at, 'starts a hunk, but no --- and +++ lines name its file')
      const { hunk, end } = readHunk(lines, at)
      file.hunks.push(hunk)
      at = end
    } else {
      if (/^From [0-9a-f]{40,64} /.test(line)) [file, isMail] = [undefined, true]
      if ((file || !isMail) && /^[\s>]+@@/.test(line)) throw invalid(at, 'starts a hunk, but is indented or quoted')
      if (/^(Binary files .* differ|Only in .*: .*)$/.test(line))
        throw invalid(at, 'tells of a change without giving it')
      if (file && /^[\s>]*[-+]/.test(line) && !/^-{3,}\r?$/.test(line))
        throw invalid(at, 'is a change outside any hunk. Each line of a hunk starts with a space, + or -')
      at++
    }
  }
  return files
}

function namesFile(lines: string[], at: number): boolean {
  return lines[at]?.startsWith('--- ') === true && lines[at + 1]?.startsWith('+++ ') === true
}

function headerEnd(lines: string[], start: number): number {
  let at = start
  if (lines[at]?.startsWith('diff --git ')) for (at++; GIT_HEADER.test(lines[at] ?? ''); ) at++
  if (lines[at] !== 'GIT binary patch') return namesFile(lines, at) ? at + 2 : at
  while (at < lines.length && !lines[at]?.startsWith('diff --git ')) at++
  return at
}

function readHunk(lines: string[], start: number): { hunk: Hunk; end: number } {
  const found = NUMBERS.exec(lines[start] ?? '')
  const [oldStart = 0, oldCount = 1, newStart = 0, newCount = 1] = (found?.slice(1) ?? []).map((number) =>
    number === undefined ? undefined : Number(number),
  )
  const numbers = found ? { oldStart, oldCount, newStart, newCount } : undefined
  const counted = numbers && countedEnd(lines, start, numbers)
  const end = counted ?? apparentEnd(lines, start)
  const rows: string[] = []
  for (const line of lines.slice(start + 1, end)) {
    if (line.startsWith('\\')) rows.push(rows.pop()?.replace(/\n$/, '') ?? '')
    else rows.push(isBlank(line) ? ` ${line}\n` : `${line}\n`)
  }
  // The counts tell that a blank line among added ones has lost its sign.
  if (numbers?.oldCount === 0 && numbers.newCount === rows.length && counted === undefined)
    for (const [at, row] of rows.entries()) if (isBlank(row.slice(1, -1))) rows[at] = `+${row.slice(1)}`
  if (rows.length === 0 || rows.includes('')) throw invalid(start, 'starts a hunk that has no lines')
  const isCutShort = numbers?.oldCount === sideOf(rows, '-').length && numbers.newCount > sideOf(rows, '+').length
  if (mayHaveLostItsSign(lines, end, { isCutShort, isCounted: counted !== undefined }))
    throw invalid(
      end,
      'seems to be a line of its hunk, but starts with no space, + or -. Put a blank line before a remark',
    )
  const rest = rows.slice(0, -1)
  if (
    BULLET.test(rows.at(-1) ?? '') &&
    numbers?.oldCount === sideOf(rest, '-').length &&
    numbers.newCount === sideOf(rest, '+').length
  )
    throw invalid(end - 1, "lies beyond its hunk's counts, and may be a remark. Take it out, or correct the counts")
  return { hunk: { line: start + 1, numbers, rows }, end }
}

/** Only words that lead up to another hunk, or that follow a hunk with the right counts, are surely a remark. */
function mayHaveLostItsSign(
  lines: string[],
  at: number,
  { isCutShort, isCounted }: { isCutShort: boolean; isCounted: boolean },
): boolean {
  const line = lines[at] ?? ''
  if (isBlank(line) || STRUCTURE.test(line)) return false
  return (
    isCutShort || !REMARK.test(line) || !(isCounted || lines.slice(at, at + 20).some((later) => later.startsWith('@@')))
  )
}

const isRow = (line: string | undefined): boolean => line !== undefined && (/^[-+ \\]/.test(line) || isBlank(line))

/** Where a hunk ends if its counts are right, which they are taken to be when no further row follows. */
function countedEnd(lines: string[], start: number, numbers: NonNullable<Hunk['numbers']>): number | undefined {
  let [at, old, fresh] = [start + 1, numbers.oldCount, numbers.newCount]
  for (; (old > 0 || fresh > 0 || lines[at]?.startsWith('\\')) && isRow(lines[at]); at++) {
    const sign = lines[at]?.charAt(0)
    if (sign !== '\\' && sign !== '+') old--
    if (sign !== '\\' && sign !== '-') fresh--
  }
  // A blank line that parts two hunks can make up for a count that is too high.
  if (
    isBlank(lines[at - 1]) &&
    !lines.slice(start + 1, at).some((line) => /^[- ]/.test(line)) &&
    numbers.oldStart !== numbers.newStart
  )
    return undefined
  return old === 0 && fresh === 0 && apparentEnd(lines, at - 1) === at ? at : undefined
}

function apparentEnd(lines: string[], start: number): number {
  let at = start + 1
  while (isRow(lines[at]) && !(namesFile(lines, at) && lines[at + 2]?.startsWith('@@'))) at++
  while (at > start + 1 && isBlank(lines[at - 1])) at--
  return at
}

/** The lines of the old file, for `-`, or of the new one. */
export function sideOf(rows: string[], sign: '-' | '+'): string[] {
  return rows.filter((row) => row.startsWith(sign) || row.startsWith(' ')).map((row) => row.slice(1))
}

function invalid(at: number, problem: string): GatewayError {
  return new GatewayError('invalid_value', `Invalid patch: line ${at + 1} ${problem}.`)
}

/** A patch that git reads, in which each hunk stands at the line index that `places` gives, or else at the first. */
export function formatFilePatch({ header, hunks }: FilePatch, places: number[] = []): string {
  // Git needs a line between two files that have no header of its own.
  let text = `${header[0]?.startsWith('diff ') ? '' : 'diff -u\n'}${header.join('\n')}\n`
  let growth = 0
  for (const [at, { rows }] of hunks.entries()) {
    const [old, fresh] = [sideOf(rows, '-').length, sideOf(rows, '+').length]
    const range = (index: number, count: number): string => `${count === 0 ? index : index + 1},${count}`
    text += `@@ -${range(places[at] ?? 0, old)} +${range(Math.max(0, (places[at] ?? 0) + growth), fresh)} @@\n`
    text += rows.map((row) => (row.endsWith('\n') ? row : `${row}\n\\ No newline at end of file\n`)).join('')
    growth += fresh - old
  }
  return header.includes('GIT binary patch') ? `${text}\n` : text
}
