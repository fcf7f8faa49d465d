import { randomBytes } from 'node:crypto'
import * as fs from 'node:fs'
import { type Document, isMap, isNode, isScalar, isSeq, YAMLMap, YAMLSeq } from 'yaml'
import { isDisabled, principalNameProblem } from '../config/file-principals.js'
import { readTokens, type StoredToken } from '../config/file-tokens.js'
import * as parse from '../config/values.js'
import { ConfigError } from '../config/values.js'
import { Entry, readYaml, type YamlFile } from '../config/yaml.js'
import { messageOf, systemErrorCode } from '../errors.js'
import { hashToken, SUBJECT_PREFIX, tokenId } from '../http/accounts.js'

// These read nothing but the tokens: the file's paths may exist only in a container.

export function listTokens(path: string): Map<string, { tokens: StoredToken[]; disabled: boolean }> {
  return tokensByPrincipal(readYaml(path))
}

/** Adds a token, and the principal if the file has none of that name. */
export function createToken(
  path: string,
  name: string,
  options: { label?: string; expires?: string },
): { token: string; isNewPrincipal: boolean; isDisabled: boolean } {
  const problem = principalNameProblem(name)
  if (problem) throw new ConfigError(`Invalid principal ${JSON.stringify(name)}: ${problem}`)
  const token = `gmg_${randomBytes(32).toString('hex')}`
  const record = {
    sha256: hashToken(token),
    label: option('--label', options.label, parse.label),
    created: toSecond(Date.now()),
    expires: option('--expires', options.expires, (text) => toSecond(expiry(text))),
  }
  return edit(path, (file) => {
    const existing = tokensByPrincipal(file).get(name)
    const list = tokenList(file.document, name, 'tokens')
    if (list.items.length === 0) list.flow = false
    list.add(file.document.createNode(record, { flow: true }))
    return { token, isNewPrincipal: !existing, isDisabled: existing?.disabled ?? false }
  })
}

/** Removes the token with that id, or without one all of the principal's. Returns their ids. */
export function revokeTokens(path: string, name: string, id = ''): string[] {
  return edit(path, (file) => {
    const tokens = tokensByPrincipal(file).get(name)?.tokens
    if (!tokens) throw new ConfigError(`${path} has no principal ${JSON.stringify(name)}. See: token list`)
    const revoked = tokens.filter(({ hash }) => ['', tokenId(hash), hash].includes(id))
    if (revoked.length === 0) throw new ConfigError(`${name} has no token${id && ` ${id}`}. See: token list`)
    for (const key of ['token_sha256', 'tokens']) {
      const stays = tokens.filter((token) => isUnder(key, token)).map((token) => !revoked.includes(token))
      if (!stays.includes(false)) continue
      const list = tokenList(file.document, name, key)
      list.items = list.items.filter((_, index) => stays[index])
    }
    return revoked.map(({ hash }) => tokenId(hash))
  })
}

const isUnder = (key: string, { entry }: StoredToken): boolean => entry.key.endsWith(`.${key}`)

export const toSecond = (time: number): string => new Date(time).toISOString().replace(/\.\d+Z$/, 'Z')

function option(flag: string, text: string | undefined, read: parse.Parse<string>): string | undefined {
  try {
    return text === undefined ? undefined : read(text)
  } catch (error) {
    throw new ConfigError(`Invalid ${flag} ${JSON.stringify(text)}: ${messageOf(error)}`)
  }
}

function expiry(text: string): number {
  // Elsewhere a bare number is seconds, which nobody means here.
  if (!/^[\d.]+[smhd]$|^\d{4}-/.test(text))
    throw new Error('expected a time such as 12h or 90d, or a day such as 2031-03-31')
  const time = text.includes('-') ? parse.instant(text) : Date.now() + parse.duration(text) * 1000
  if (time <= Date.now()) throw new Error('it is in the past')
  if (time >= Date.UTC(10_000, 0)) throw new Error('it is too far ahead. Leave it out for a token that never expires')
  return time
}

function tokensByPrincipal(file: YamlFile): ReturnType<typeof listTokens> {
  const children = (parent: Entry): Partial<Record<string, Entry>> => Object.fromEntries(parent.entries())
  const principals = children(new Entry(file)).principals?.entries() ?? []
  return new Map(
    principals
      .filter(([name]) => !name.startsWith(SUBJECT_PREFIX))
      .map(([name, entry]) => {
        const fields = children(entry)
        return [name, { tokens: readTokens(fields), disabled: isDisabled(fields) }]
      }),
  )
}

function tokenList(document: Document, name: string, key: string): YAMLSeq {
  if (!isMap(document.contents)) document.contents = withCommentsOf(document.contents, new YAMLMap())
  const principal = childMap(childMap(document.contents as YAMLMap, 'principals'), name)
  const existing = ownChild(principal, key)
  if (isSeq(existing)) return existing
  const list = new YAMLSeq()
  if (existing) list.add(existing)
  principal.set(key, list)
  return list
}

function childMap(parent: YAMLMap, key: string): YAMLMap {
  const existing = ownChild(parent, key)
  if (isMap(existing)) return existing
  const map = withCommentsOf(existing, new YAMLMap())
  parent.delete(key)
  parent.set(key, map)
  return map
}

/** An edit through an anchor would hand the token to every principal that shares it. */
function ownChild(parent: YAMLMap, key: string): unknown {
  const child: unknown = parent.get(key, true)
  if (!isNode(child) || ((isMap(child) || isSeq(child) || isScalar(child)) && !child.anchor)) return child
  throw new ConfigError(`${key} is shared through a YAML anchor, so a token there would not be its own. Spell it out.`)
}

function withCommentsOf(empty: unknown, map: YAMLMap): YAMLMap {
  if (isNode(empty)) map.commentBefore = [empty.commentBefore, empty.comment].filter(Boolean).join('\n') || null
  return map
}

/** Whoever could read the file must be able to read its successor, and nobody else. */
function copyRights(path: string, fd: number): void {
  const { mode, uid, gid } = fs.statSync(path)
  try {
    fs.fchownSync(fd, uid, gid)
  } catch (error) {
    if (systemErrorCode(error) !== 'EPERM') throw error
    const groupHasOwnRights = ((mode >> 3) & 7) !== (mode & 7)
    if (uid !== fs.fstatSync(fd).uid || groupHasOwnRights)
      throw new ConfigError(
        `Cannot edit ${path} and keep its owner ${uid} and group ${gid}. Run this as root, or as that user in that group.`,
      )
  }
  fs.fchmodSync(fd, mode)
}

/** As git does: the lock file takes the new content and is renamed, so no edit is lost and no reader sees half. */
function edit<Result>(path: string, change: (file: YamlFile) => Result): Result {
  try {
    const real = fs.realpathSync(path)
    const lock = `${real}.lock`
    const fd = fs.openSync(lock, 'wx', 0o600)
    try {
      const file = readYaml(path)
      const result = change(file)
      const text = file.document.toString({ lineWidth: 0, flowCollectionPadding: false })
      fs.writeFileSync(fd, file.text.includes('\r\n') ? text.replace(/\r?\n/g, '\r\n') : text)
      copyRights(real, fd)
      fs.fsyncSync(fd)
      fs.renameSync(lock, real)
      return result
    } catch (error) {
      fs.rmSync(lock)
      throw error
    } finally {
      fs.closeSync(fd)
    }
  } catch (error) {
    const code = systemErrorCode(error)
    if (!code) throw error
    const advice = code === 'EEXIST' ? '. Retry; if no other token command is running, delete that file' : ''
    throw new ConfigError(`Cannot edit ${path}: ${messageOf(error)}${advice}`)
  }
}
