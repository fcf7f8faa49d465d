import { GatewayError } from '../errors.js'
import { readHeadFiles, readLooseBranch } from './files/head-file.js'
import { recordFormat } from './process/records.js'
import type { Repository } from './repository/repository.js'
import { ignoresCase } from './repository/spelling.js'
import { requirePlain } from './revisions.js'

const REF = recordFormat({ name: '%(refname)', id: '%(objectname)', symref: '%(symref)' }, '%00')

export type Ref = ReturnType<typeof REF.parse>[number]

export const branchRef = (name: string): string => `refs/heads/${name}`
export const shortName = (ref: string): string => ref.replace(/^refs\/(heads|tags|remotes)\//, '')

/** Refs by full name, or by a prefix that ends in `/`. */
export async function listRefs(repo: Repository, patterns: string[], contains?: string): Promise<Ref[]> {
  if (patterns.length === 0) return []
  const filter = contains === undefined ? [] : [`--contains=${contains}`]
  const refs = REF.parse(await repo.text('for-each-ref', [`--format=${REF.format}`, ...filter, '--', ...patterns]))
  // To git `refs/heads/a` also matches `refs/heads/a/b`.
  const exact = new Set(patterns)
  const prefixes = patterns.filter((pattern) => pattern.endsWith('/'))
  return refs.filter(({ name }) => exact.has(name) || prefixes.some((prefix) => name.startsWith(prefix)))
}

/** The id of a local branch. A tag or a revision of the same spelling does not count. */
export async function findBranch(repo: Repository, name: string): Promise<string | undefined> {
  // Not by revision: to git `refs/heads/x` can also mean a fetched tag of that name.
  if (!isValidRefName(name)) return undefined
  // Where case is ignored, a file would also be found under another spelling.
  const loose = ignoresCase(repo) ? undefined : readLooseBranch(repo, branchRef(name))
  return loose ?? (await listRefs(repo, [branchRef(name)]))[0]?.id
}

/** The full name of the checked-out branch, born or not; undefined when HEAD is detached. */
export async function headRef(repo: Repository): Promise<string | undefined> {
  const head = readHeadFiles(repo)
  return head ? head.ref : symbolicTarget(repo, 'HEAD')
}

/** The ref that a symbolic ref names, whether or not that exists. */
export async function symbolicTarget(repo: Repository, name: string): Promise<string | undefined> {
  return (await repo.text('symbolic-ref', ['--quiet', name], { okCodes: [1] })).trimEnd() || undefined
}

export async function currentBranch(repo: Repository): Promise<string | undefined> {
  const ref = await headRef(repo)
  return ref && shortName(ref)
}

/** The ref that a commit here would move, as a list for a write's planned changes. */
export async function checkedOutRefs(repo: Repository): Promise<string[]> {
  const ref = await headRef(repo)
  return ref ? [ref] : []
}

/** The rules of `git check-ref-format`, for the part after `refs/heads/` or `refs/tags/`. */
export function isValidRefName(name: string): boolean {
  return !/[\p{Cc} ~^:?*[\\]|\.\.|@\{|^$|^[/.]|[/.]$|\/[/.]|\.lock(\/|$)/u.test(name)
}

export function requireRefName(what: string, name: string): void {
  requirePlain(what, name)
  if (isValidRefName(name) && !/^(HEAD|@|refs\/.*)$/.test(name)) return
  throw new GatewayError(
    'invalid_value',
    `Invalid ${what}: '${name}' - use a plain name such as feature/login, without spaces, '..' or any of ~^:?*[\\`,
  )
}
