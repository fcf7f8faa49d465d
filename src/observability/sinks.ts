import { appendFileSync, mkdirSync, openSync, readdirSync, rmSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../errors.js'

/** Takes whole lines. It never throws: a full disk must not fail a call. */
export type Sink = (line: string) => void

const MAX_STDERR_BACKLOG = 16 * 1024 * 1024
const KEPT_DAYS = 14
const DAILY_NAME = /^mcp\.(\d{4}-\d\d-\d\d)\.log$/

/** A parent that never reads our stderr must not stall the gateway or fill its memory. */
export const toStderr: Sink = (line) => {
  if (process.stderr.writable && process.stderr.writableLength < MAX_STDERR_BACKLOG) process.stderr.write(line)
}

/** Opens the file at once, so that a bad path stops the start. A line that it cannot take goes to stderr. */
export function toFile(path: string): Sink {
  const fd = openSync(path, 'a', 0o600)
  return (line) => {
    try {
      writeSync(fd, line)
    } catch {
      toStderr(line)
    }
  }
}

/** `mcp.YYYY-MM-DD.log`, with older files pruned at each change of day. */
export function toDailyFile(directory: string): Sink {
  let today = ''
  let complained = false
  return (line) => {
    const day = isoDay(Date.now())
    try {
      if (day !== today) {
        mkdirSync(directory, { recursive: true })
        const oldest = isoDay(Date.now() - KEPT_DAYS * 86_400_000)
        const expired = readdirSync(directory).filter((name) => (DAILY_NAME.exec(name)?.[1] ?? oldest) < oldest)
        for (const name of expired) rmSync(join(directory, name), { force: true })
        today = day
      }
      appendFileSync(join(directory, `mcp.${day}.log`), line, { mode: 0o600 })
    } catch (error) {
      if (!complained) toStderr(`${JSON.stringify({ level: 'warn', msg: `no log file: ${messageOf(error)}` })}\n`)
      complained = true
      // The directory may have been cleared away, as caches are.
      today = ''
    }
  }
}

function isoDay(time: number): string {
  return new Date(time).toISOString().slice(0, 10)
}
