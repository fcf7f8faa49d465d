import { GatewayError } from '../../errors.js'
import { findObject } from '../caches/resolver.js'
import { GITLINK_MODE } from '../diff.js'
import { listTree } from '../objects.js'
import { splitFields } from '../process/records.js'
import { protocolOf } from '../remote.js'
import type { Repository } from '../repository/repository.js'

export interface Submodule {
  path: string
  /** As `.gitmodules` gives it, which may be relative. */
  url: string
  commit: string
}

/** The submodules of a commit that `git submodule update --init` would fill. */
export async function listSubmodules(repo: Repository, commit: string): Promise<Submodule[]> {
  const file = await findObject(repo, `${commit}:.gitmodules`)
  if (file?.type !== 'blob') return []
  const fields = splitFields(await repo.text('config', ['--no-includes', '-z', '--list', '--blob', file.id]))
  const values = new Map(fields.map((field) => [field.split('\n', 1)[0] ?? '', field.slice(field.indexOf('\n') + 1)]))
  const links = (await listTree(repo, commit, true)).filter(({ mode }) => mode === GITLINK_MODE)
  return links.flatMap(({ path, id }) => {
    const [key] = [...values].find(([name, value]) => /^submodule\..*\.path$/s.test(name) && value === path) ?? []
    const setting = (name: string): string | undefined => key && values.get(key.replace(/path$/, name))
    const url = setting('url')
    return url && setting('update') !== 'none' ? [{ path, url, commit: id }] : []
  })
}

/** A submodule's address, made whole with its parent's. Whoever can commit chooses it, so it may not be a folder. */
export function submoduleUrl(parent: string, url: string): string {
  let whole = url
  if (/^\.\.?\//.test(url)) {
    const [, host = '', path = ''] = /^([a-z+]+:\/\/[^/]*\/|[^/]*:|)(.*)$/is.exec(parent) ?? []
    const parts = path.replace(/\/+$/, '').split('/')
    for (const part of url.split('/').filter((name) => name !== '.' && name !== '')) {
      if (part !== '..') parts.push(part)
      else if (parts.pop() === undefined) throw new GatewayError('unsafe_repository', 'Its url climbs above the host.')
    }
    whole = host + parts.join('/')
  }
  if (/^-|[\p{Cc}\s\\]|%0[ad]/iu.test(whole)) throw new GatewayError('unsafe_repository', 'Its url is malformed.')
  if (protocolOf(whole) === 'file')
    throw new GatewayError('unsafe_repository', 'Its url is a folder, and only HTTP(S) and SSH are followed.')
  return whole
}

/** The protocol, host and port, which must all be the same for credentials to go along. */
export function serverOf(url: string): string {
  if (protocolOf(url) === 'file') return ''
  const spelled = url.includes('://') ? url : `ssh://${url.slice(0, url.indexOf(':'))}`
  if (!URL.canParse(spelled)) return url
  const { hostname, port } = new URL(spelled)
  return `${protocolOf(url)} ${hostname.toLowerCase()} ${protocolOf(url) === 'ssh' && port === '22' ? '' : port}`
}

export async function setRemoteUrl(repo: Repository, remote: string, url: string): Promise<void> {
  await repo.run('config', ['--local', '--', `remote.${remote}.url`, url])
}
