import { GatewayError } from '../errors.js'
import { findObject, type GitObject } from './caches/resolver.js'

import { readHeadFiles } from './files/head-file.js'
import { splitLines } from './process/records.js'
import type { Repository } from './repository/repository.js'

/** Refuses a value that git could take for an option, or that could break a line-based input. */
export function requirePlain(what: string, value: string): void {
  const problem =
    (value === '' && 'cannot be empty') ||
    (value.startsWith('-') && "cannot start with '-'") ||
    (/\p{Cc}/u.test(value) && 'cannot contain control characters')
  if (problem) throw new GatewayError('invalid_value', `Invalid ${what}: '${value}' - ${problem}`)
}

export async function resolveObject(repo: Repository, revision: string, what = 'revision'): Promise<GitObject> {
  requirePlain(what, revision)
  const head = revision === 'HEAD' && readHeadFiles(repo)?.commit
  if (head) return { id: head, type: 'commit', size: 0 }
  const object = await findNamed(repo, revision)
  if (!object) throw await unknownRevision(repo, revision)
  return object
}

/** The commit that a revision names, with tags peeled; undefined when it names none. */
export async function findCommit(repo: Repository, revision: string): Promise<string | undefined> {
  const head = revision === 'HEAD' && readHeadFiles(repo)?.commit
  if (head) return head
  // Peeled in a second step, because in `:/text` a suffix would become part of the text.
  const object = await findNamed(repo, revision)
  if (object?.type === 'tag') return (await findObject(repo, `${object.id}^{commit}`))?.id
  return object?.type === 'commit' ? object.id : undefined
}

/** Callers' revisions reach git's command line only as the id that this returns. */
export async function resolveCommit(repo: Repository, revision: string, what = 'revision'): Promise<string> {
  requirePlain(what, revision)
  const commit = await findCommit(repo, revision)
  if (!commit) throw await unknownRevision(repo, revision)
  return commit
}

/** Undefined before the first commit. */
export function headCommit(repo: Repository): Promise<string | undefined> {
  return findCommit(repo, 'HEAD')
}

export function emptyTree(repo: Repository): string {
  return repo.layout.objectFormat === 'sha1'
    ? '4b825dc642cb6eb9a060e54bf8d69288fbee4904'
    : '6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321'
}

/** What to compare the index with: HEAD, or nothing before the first commit. */
export async function headOrEmptyTree(repo: Repository): Promise<string> {
  return (await headCommit(repo)) ?? emptyTree(repo)
}

/** A revision as the name that it starts with, and the rest: `main` and `~2:README`. */
function splitName(revision: string): [name: string, suffix: string] {
  const end = revision.search(/[~^:]|@\{|$/)
  return [revision.slice(0, end), revision.slice(end)]
}

/** To git a tag beats a branch of the same name, except in a checkout. Here the branch always wins. */
async function findNamed(repo: Repository, revision: string): Promise<GitObject | undefined> {
  const [name, suffix] = splitName(revision)
  const mayBeBoth = !/^(|[A-Z_]*HEAD|@|refs\/.*|[0-9a-f]{40,64})$/.test(name) && !suffix.startsWith('@')
  if (!mayBeBoth) return findObject(repo, revision)
  const [object, tag, branch] = await Promise.all(
    [revision, `refs/tags/${name}`, `refs/heads/${name}`].map((spelling) => findObject(repo, spelling)),
  )
  if (!tag || !branch || !(await isRef(repo, `refs/heads/${name}`))) return object
  repo.context.note(`'${name}' is both a branch and a tag. The branch was used; the tag is refs/tags/${name}.`)
  return findObject(repo, branch.id + suffix)
}

/** As a revision, `refs/heads/x` can also mean a fetched tag of that name. */
async function isRef(repo: Repository, ref: string): Promise<boolean> {
  return splitLines(await repo.text('for-each-ref', ['--format=%(refname)', ref])).includes(ref)
}

/** The same revision on each remote that has a branch of its name. */
async function onRemotes(repo: Repository, revision: string): Promise<string[]> {
  const [name] = splitName(revision)
  if (name === 'HEAD' || name === '' || (await findObject(repo, name))) return []
  const found: string[] = []
  for (const remote of repo.config.subsections('remote')) {
    if (await findObject(repo, `refs/remotes/${remote}/${name}`)) found.push(`${remote}/${revision}`)
  }
  return found
}

async function unknownRevision(repo: Repository, revision: string): Promise<GatewayError> {
  let reason = 'it names no commit here. Check the spelling, or fetch first'
  const remote = await onRemotes(repo, revision)
  if (/^[^:]*\.\./.test(revision)) reason = 'a range is not accepted here. Pass one revision'
  else if (remote.length > 0) reason = `only a remote has that branch. Pass ${remote.join(' or ')}`
  else if (/^[^:]+:/.test(revision)) reason = await whyNoPath(repo, revision)
  else if (/^(HEAD|@)/.test(revision) && !(await headCommit(repo))) reason = 'this branch has no commits yet'
  else if (repo.layout.shallow) reason = 'it names no commit in this shallow clone, whose history is cut short'
  return new GatewayError('not_found', `invalid revision "${revision}": ${reason}.`)
}

async function whyNoPath(repo: Repository, revision: string): Promise<string> {
  const { code } = await repo.run('rev-parse', ['--verify', '--quiet', '--end-of-options', revision], {
    okCodes: [1, 128],
  })
  return code === 0
    ? 'that path is a submodule, or its content was left out of this partial clone and only a caller who may fetch gets it'
    : 'that revision has no such path, or does not exist'
}
