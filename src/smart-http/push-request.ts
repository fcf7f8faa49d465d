import { isUtf8 } from 'node:buffer'
import { GatewayError } from '../errors.js'
import { malformed, type PacketReader } from './pkt-line.js'

export const MOST_REFS = 5000
const MOST_OPTIONS = 100
const COMMAND = /^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) ([^\0\n ]{1,1024})$/

export interface Command {
  ref: string
  /** Null stands for nothing. */
  before: string | null
  after: string | null
}

export interface PushRequest {
  commands: Command[]
  capabilities: string[]
  options: string[]
}

async function readSection(reader: PacketReader, most: number, tooMany: string): Promise<string[]> {
  const lines: string[] = []
  for (let line = await reader.packet(); line !== 0; line = await reader.packet()) {
    if (typeof line !== 'string') throw malformed('a list is not closed')
    // A shallow client names its boundary, and the clone has all history.
    if (lines.length === 0 && /^shallow [0-9a-f]{40,64}\n?$/.test(line)) continue
    const bytes = Buffer.from(line, 'latin1')
    if (!isUtf8(bytes)) throw malformed('a name is not UTF-8')
    if (lines.push(bytes.toString().replace(/\n$/, '')) > most) throw new GatewayError('too_large', tooMany)
  }
  return lines
}

/** Reads up to the pack. No commands at all are the probe that git sends before a large push. */
export async function readPushRequest(reader: PacketReader): Promise<PushRequest> {
  const [first, ...others] = await readSection(
    reader,
    MOST_REFS,
    `A push may change at most ${MOST_REFS} refs. Push them in parts.`,
  )
  if (first === undefined) return { commands: [], capabilities: [], options: [] }
  const end = first.includes('\0') ? first.indexOf('\0') : first.length
  const capabilities = first
    .slice(end + 1)
    .split(' ')
    .filter(Boolean)
  const commands = [first.slice(0, end), ...others].map((line): Command => {
    const [, before = '', after = '', ref] = COMMAND.exec(line) ?? []
    if (ref === undefined || before.length !== after.length) throw malformed('a command is not two ids and a name')
    return { ref, before: /[^0]/.test(before) ? before : null, after: /[^0]/.test(after) ? after : null }
  })
  if (new Set(commands.map(({ ref }) => ref)).size < commands.length) throw malformed('it names a ref twice')
  const options = capabilities.includes('push-options')
    ? await readSection(reader, MOST_OPTIONS, 'The push has too many options.')
    : []
  return { commands, capabilities, options }
}
