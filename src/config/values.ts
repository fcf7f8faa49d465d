import { realpathSync, statSync } from 'node:fs'
import { isIP } from 'node:net'
import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { secondsIn } from '../duration.js'
import { apiUrlOfSite, PUBLIC_SITES } from '../forge/address.js'
import { FORGE_KINDS, type ForgeSettings } from '../forge/settings.js'
import type { Identity } from '../git/process/host.js'
import { LOG_LEVELS, type LogLevel } from '../observability/log.js'
import { compilePattern } from '../output/redact.js'
import { MODES, type Mode } from '../tools/define.js'
import { GROUP_NAMES } from '../tools/selection.js'
import { SELECTABLE } from '../tools/table.js'

/** Stops the start. Its message is one line that names the setting. */
export class ConfigError extends Error {}

/** Each parser throws an Error whose message says what it expected. Relative paths start at `directory`. */
export type Parse<Value> = (text: string, directory?: string) => Value

export function wholeNumber(least: number, most: number): Parse<number> {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text)
    throw new Error(`expected a whole number from ${least} to ${most}`)
  }
}

/** `90`, `90s`, `5m`, `2h` or `14d`, in seconds. */
export function duration(text: string): number {
  const seconds = secondsIn(text)
  if (seconds) return seconds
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

const SWITCH = ['1', 'true', 'yes', 'on', '0', 'false', 'no', 'off']

export function yesOrNo(text: string): boolean {
  return /^(1|true|yes|on)$/.test(choice(SWITCH)(text.toLowerCase()))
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
export function path(text: string, directory = '.'): string {
  return resolve(directory, text.replace(/^~(?=\/|$)/, homedir()))
}

export function existingDirectory(text: string, directory?: string): string {
  const absolute = path(text, directory)
  if (!statSync(absolute, { throwIfNoEntry: false })?.isDirectory()) throw new Error('no such directory')
  return realpathSync.native(absolute)
}

/** Links stay as they are: Kubernetes renews a secret by pointing one elsewhere. */
export function existingFile(text: string, directory?: string): string {
  if (statSync(path(text, directory), { throwIfNoEntry: false })?.isFile()) return path(text, directory)
  throw new Error('no such file')
}

export function switchOr<Value>(other: Parse<Value>): Parse<boolean | Value> {
  return (text, directory) => (SWITCH.includes(text.toLowerCase()) ? yesOrNo(text) : other(text, directory))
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

export function sha256(text: string): string {
  if (/^[0-9a-f]{64}$/i.test(text)) return text.toLowerCase()
  throw new Error("expected a token's SHA-256 in 64 hex digits, as `token create` writes it")
}

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|\[::1\]|127(\.\d+){3})$/.test(host)
}

export function secureUrl(text: string): string {
  const url = URL.canParse(text) && !/[\s"\\?#]/.test(text) ? new URL(text) : undefined
  const isSecure = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname))
  if (isSecure && !url.username && !url.password) return text
  throw new Error('expected an https URL without credentials or a query; http will do on loopback')
}

export function siteUrl(text: string): string {
  const url = new URL(secureUrl(text))
  if (url.pathname === '/') return url.origin
  throw new Error('expected an address without a path, such as https://git-mcp.example.com')
}

/** Some chat services put the hook's key in the query. */
export function hookUrl(text: string): string {
  secureUrl(text.replace(/\?[^\s#]*$/, ''))
  return text
}

export function pathPattern(text: string): string {
  const pattern = text.replace(/^(!?)\.?\//, '$1').replace(/\/$/, '')
  if (/^!?[^!]/.test(pattern)) return pattern
  throw new Error('expected a path or a pattern such as .github/workflows/**')
}

/** `KIND=ORIGIN`, or the kind alone for its public site. */
export function forge(text: string): Pick<ForgeSettings, 'kind' | 'apiUrl'> {
  const [name = '', origin] = text.split(/=(.*)/s)
  const kind = choice(FORGE_KINDS)(name)
  const site = origin ?? PUBLIC_SITES[kind]
  if (site === undefined) throw new Error(`expected its origin too, as in ${kind}=https://git.example.com`)
  return { kind, apiUrl: apiUrlOfSite(kind, secureUrl(site)) }
}

export function redisUrl(text: string): string {
  if (/^rediss?:\/\/./.test(text) && URL.canParse(text)) return text
  throw new Error('expected a URL such as redis://:password@host:6379/0, or rediss:// for TLS')
}

/** What git would take for a folder becomes an absolute path. */
export function cloneUrl(text: string, directory?: string): string {
  const [, user, owner] = /^https?:\/\/([^/]*)@[^/]*\/?([^/]*)/i.exec(text) ?? []
  // Azure DevOps and Bitbucket put an account's name there. Other hosts take a token in its place, which is longer.
  const mayBeToken = user !== undefined && user !== owner && !/^[\w.-]{1,19}$/.test(user)
  if (mayBeToken || /^\w+:\/\/[^/@]*:[^/@]*@/.test(text)) {
    throw new Error('it holds credentials, which callers could read in the clone. Use credentials.token_file')
  }
  const isFolder = !/^[^/]*:/.test(text)
  if (isFolder) return path(text, directory)
  if (/^(https?|ssh|file):\/\/[^\s-]\S*$/.test(text) || /^\w[\w.@-]*:(?!\/\/|:)\S+$/.test(text)) return text
  throw new Error('expected an https, http, ssh or file URL, user@host:path, or a folder')
}

/** An OAuth scope, which goes between quotes in a header. */
export function scope(text: string): string {
  if (/^[!#-[\]-~]+$/.test(text)) return text
  throw new Error('expected one scope, without spaces or quotes')
}

export function branchName(text: string): string {
  if (!/^(-|refs\/|HEAD$|@$)|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|(^|\/)[./]|\.lock(\/|$)|[./]$/u.test(text)) return text
  throw new Error("expected a branch's name such as develop, without refs/heads/")
}

export function refPattern(text: string): string {
  if (/^!?(?!!|refs\/)\S+$/.test(text)) return text
  throw new Error('expected one pattern such as agent/* or !main, without refs/heads/ or spaces')
}

/** A name must exist, so that a slip shows. A pattern may wait for repositories to come. */
export function repositoryPattern(names: string[]): Parse<string> {
  return (text) => {
    const name = text.replace(/^!/, '')
    if (names.includes(name) || (/[*?[{]/.test(name) && !/^!|\s/.test(name))) return text
    throw new Error(`expected one of ${['*', ...names].join(', ')}, or a pattern such as team/*`)
  }
}

/** A day, which begins at midnight UTC, or a time with its zone. In epoch milliseconds. */
export function instant(text: string): number {
  const day = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/.exec(text)?.[1]
  // `Date` would take 30 February for a day in March.
  if (day && Date.parse(text) >= 0 && new Date(day).toISOString().startsWith(day)) return Date.parse(text)
  throw new Error('expected a day such as 2031-03-31, or a time with its zone such as 2031-03-31T17:00:00Z')
}

export function label(text: string): string {
  if (/^\P{Cc}{1,100}$/u.test(text) && text.trim() !== '') return text
  throw new Error('expected one line of 1 to 100 characters')
}

export function toolSelection(text: string): string {
  if (SELECTABLE.includes(text)) return text
  throw new Error(`expected one of ${GROUP_NAMES.join(', ')}, or a tool's name`)
}
