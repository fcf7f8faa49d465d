import { isUtf8 } from 'node:buffer'

export interface ShellCommand {
  time: number
  command: string
}

export interface ShellHistory {
  /** In file order. */
  commands: ShellCommand[]
  /** The newest lines carry no time, so they cannot be placed in any window. */
  endsUntimed: boolean
}

const ZSH_ENTRY = /^: *(\d{1,11}):\d+;(.*)$/s
const BASH_TIME = /^#(\d{9,11})\s*$/
const ZSH_META = 0x83

/** Reads zsh's extended history and bash's timestamped one, told apart line by line. */
export function parseShellHistory(bytes: Buffer): ShellHistory {
  const entries: { time: number; lines: string[] }[] = []
  let state: 'between' | 'zsh continues' | 'bash' = 'between'
  let endsUntimed = false
  for (const line of decodeLines(bytes)) {
    const zsh = ZSH_ENTRY.exec(line)
    const time = state === 'zsh continues' ? undefined : (zsh ?? BASH_TIME.exec(line))?.[1]
    if (time !== undefined) {
      entries.push({ time: Number(time), lines: [] })
      endsUntimed = false
      state = zsh ? 'zsh continues' : 'bash'
      if (!zsh) continue
    }
    const text = time === undefined ? line : (zsh?.[2] ?? '')
    if (state === 'between') endsUntimed ||= line.trim() !== ''
    else if (state === 'bash') entries.at(-1)?.lines.push(text)
    else {
      // Zsh writes a newline inside a command as a backslash at the end of the line.
      entries.at(-1)?.lines.push(text.replace(/\\$/, ''))
      if (!text.endsWith('\\')) state = 'between'
    }
  }
  const commands = entries.map(({ time, lines }) => ({ time, command: lines.join('\n').trim() }))
  return { commands: commands.filter(({ command }) => command !== ''), endsUntimed }
}

function* decodeLines(bytes: Buffer): Generator<string> {
  const decoder = new TextDecoder()
  for (let start = 0; start < bytes.length; ) {
    const end = bytes.indexOf('\n', start) + 1 || bytes.length
    const line = bytes.subarray(start, end)
    // Zsh's escape adds a continuation byte, so an escaped line is never valid UTF-8.
    yield decoder.decode(isUtf8(line) ? line : unescapeZsh(line)).replace(/\r?\n$/, '')
    start = end
  }
}

/** Zsh writes each byte that it uses itself as 0x83, then the byte with bit 5 flipped. */
function unescapeZsh(line: Buffer): Uint8Array {
  const bytes: number[] = []
  for (let at = 0; at < line.length; at++) {
    bytes.push(line[at] === ZSH_META ? (line[++at] ?? 0) ^ 0x20 : (line[at] as number))
  }
  return Uint8Array.from(bytes)
}
