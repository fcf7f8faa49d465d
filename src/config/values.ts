import { realpathSync, statSync } from 'node:fs'
import { isIP } from 'node:net'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import type { Identity } from '../git/host.js'
import { LOG_LEVELS, type LogLevel } from '../observability/log.js'
import { compilePattern } from '../output/redact.js'
import { MODES, type Mode } from '../tools/define.js'

/** Stops the start. Its message is one line that names the setting. */
export class ConfigError extends Error {}

/** Each parser throws an Error whose message says what it expected. */
export type Parse<Value> = (text: string) => Value

export function wholeNumber(least: number, most: number): Parse<number> {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new Error(`expected a whole number from ${least} to ${most}`)
  }
}

/** `90`, `90s`, `5m`, `2h` or `14d`, in seconds. */
export function duration(text: string): number {
  const [, amount, unit = 's'] = /^(\d+(?:\.\d+)?)(s|m|h|d)?$/.exec(text) ?? []
  const seconds = Number(amount) * ({ m: 60, h: 3600, d: 86_400 }[unit] ?? 1)
  if (seconds > 0) return seconds
  throw new Error('expected a positive time such as 30, 90s, 5m, 2h or 14d')
}

/** A duration that a timer can hold. */
export function timeLimit(text: string): number {
  const seconds = duration(text)
  if (seconds > 86_400) throw new Error('expected at most a day')
  return seconds
}

export function choice<const Value extends string>(values: readonly Value[]): Parse<Value> {
  return (text) => {
    if (values.includes(text as Value)) return text as Value
    throw new Error(`expected one of ${values.join(', ')}`)
  }
}

export function yesOrNo(text: string): boolean {
  return /^(1|true|yes|on)$/.test(choice(['1', 'true', 'yes', 'on', '0', 'false', 'no', 'off'])(text.toLowerCase()))
}

export function mode(text: string): Mode {
  return choice(MODES)(text === 'read-only' ? 'read' : text === 'full' ? 'remote-write' : text)
}

/** A level, or a filter such as `git_workflow_mcp=debug,hyper=warn`, of which the most talkative level counts. */
export function logLevel(text: string): LogLevel {
  const names = text
    .toLowerCase()
    .split(',')
    .map((part) =>
      part
        .replace(/^.*=/, '')
        .trim()
        .replace(/^off$/, 'silent')
        .replace(/^warning$/, 'warn'),
    )
  return LOG_LEVELS.find((level) => names.includes(level)) ?? choice(LOG_LEVELS)(text)
}

/** MCP clients start the gateway without a shell, so `~` arrives unexpanded. */
export function path(text: string): string {
  return resolve(text.replace(/^~(?=\/|$)/, homedir()))
}

export function existingDirectory(text: string): string {
  if (!statSync(path(text), { throwIfNoEntry: false })?.isDirectory()) throw new Error('no such directory')
  return realpathSync.native(path(text))
}

export function identity(text: string): Identity {
  const [, name, email] = /^([^<>\n]*[^<>\s]) *<([^<>\s]+)>$/.exec(text) ?? []
  if (name && email) return { name, email }
  throw new Error("expected 'Name <email>'")
}

export function pattern(text: string): string {
  compilePattern(text)
  return text
}

export function hostName(text: string): string {
  const url = `http://${isIP(text) === 6 ? `[${text}]` : text}`
  if (URL.canParse(url) && !/[/*]/.test(text)) return new URL(url).hostname
  throw new Error('expected a host name such as git-mcp.example.com')
}

export function originOrHostName(text: string): string {
  if (!text.includes('://')) return hostName(text)
  if (URL.canParse(text)) return text.toLowerCase().replace(/\/$/, '')
  throw new Error('expected an origin such as https://app.example.com')
}

export function addressOrRange(text: string): string {
  const [address = '', bits = '1', ...rest] = text.split('/')
  const family = isIP(address)
  if (family && rest.length === 0 && /^[1-9]\d*$/.test(bits) && Number(bits) <= (family === 4 ? 32 : 128)) return text
  throw new Error('expected an address or a range such as 10.0.0.0/8')
}

export function token(text: string): string {
  if (/^\S+$/.test(text)) return text
  throw new Error('expected a token without white space')
}
