import { closeSync, fstatSync, openSync, readSync } from 'node:fs'
import { join } from 'node:path'
import { entryAt } from '../../files/stamps.js'
import { parseRawDate } from '../../time.js'
import { recordFormat } from '../process/records.js'
import type { Repository } from '../repository/repository.js'
import { keepsRefsInFiles } from './head-file.js'

// `%ct` would be the commit's time; the entry's own is in the selector.
const ENTRY = recordFormat({ id: '%H', selector: '%gD', message: '%gs', email: '%ge' }, '%x00')

export interface ReflogEntry {
  id: string
  ref: string
  /** The `n` of `<ref>@{n}`. */
  position: number
  time: number
  zoneMinutes: number
  message: string
  /** Of whoever moved the ref. */
  email: string
  /** Set when a write of the gateway made the entry: see `markedAction`. */
  mark: string | undefined
}

const MARKED = /^([^:]*?) \[gateway (\w+)\]/

/** A value for `GIT_REFLOG_ACTION` by which a write finds the entries that its own git made. */
export const markedAction = (action: string, mark: string): string => `${action} [gateway ${mark}]`

/** The newest entries of each ref's log, newest first. The refs must exist. */
export async function readReflogs(repo: Repository, refs: string[], maxCount: number): Promise<ReflogEntry[]> {
  if (refs.length === 0) return []
  const args = ['--walk-reflogs', '--date=raw', `--format=${ENTRY.format}`, `--max-count=${maxCount}`, '--stdin']
  const positions = new Map<string, number>()
  const text = await repo.text('log', args, { input: `${refs.join('\n')}\n` })
  return ENTRY.parse(text).map(({ id, selector, message, email }) => {
    const [, ref = '', date = ''] = /^(.*)@\{(.*)\}$/s.exec(selector) ?? []
    const position = positions.get(ref) ?? 0
    positions.set(ref, position + 1)
    return { id, ref, position, email, ...parseRawDate(date), ...unmarked(message) }
  })
}

function unmarked(message: string): Pick<ReflogEntry, 'message' | 'mark'> {
  return { message: message.replace(MARKED, '$1'), mark: MARKED.exec(message)?.[2] }
}

const TAIL_BYTES = 16 * 1024
const LINE = /^[0-9a-f]+ (0*[1-9a-f][0-9a-f]*) [^<]*<([^>]*)> (\d+ [+-]\d{4})(?:\t(.*))?$/s

/**
 * The newest entries of the log of HEAD or a branch, from the end of its file. Undefined when only git can tell: with
 * reftable, beyond that end, or at a line that is out of the ordinary.
 */
export function readReflogTail(repo: Repository, ref: string, maxCount: number): ReflogEntry[] | undefined {
  const path = join(ref === 'HEAD' ? repo.layout.gitDir : repo.layout.commonDir, 'logs', ref)
  if (!keepsRefsInFiles(repo) || !entryAt(path)?.isFile()) return undefined
  const tail = Buffer.allocUnsafe(TAIL_BYTES)
  const fd = openSync(path, 'r')
  const start = Math.max(0, fstatSync(fd).size - TAIL_BYTES)
  const length = readSync(fd, tail, 0, TAIL_BYTES, start)
  closeSync(fd)
  const lines = tail.toString('utf8', 0, length).split('\n')
  // The first line of a part may be cut, and someone may be writing the last.
  if (lines.pop() !== '' || (start > 0 && lines.length <= maxCount)) return undefined
  const entries: ReflogEntry[] = []
  for (const [position, line] of lines.slice(-maxCount).reverse().entries()) {
    const [, id, email = '', date = '', message = ''] = LINE.exec(line) ?? []
    if (!id) return undefined
    entries.push({ id, ref, position, email, ...parseRawDate(date), ...unmarked(message) })
  }
  return entries
}

/** A rebase or a pull writes an entry for each step; its last one stands for it. */
export function isIntermediateStep(message: string): boolean {
  return /^(rebase|pull)[^:]*\((?!finish|abort)\w+\):/.test(message)
}
