import { readdirSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { entryAt } from '../files/stamps.js'
import { findObject } from '../git/caches/resolver.js'
import { keepsRefsInFiles, readLooseBranch } from '../git/files/head-file.js'
import { IndexFile } from '../git/files/index-file.js'
import { headRef, listRefs } from '../git/refs.js'
import { openRepository } from '../git/repository/open.js'
import type { Repository } from '../git/repository/repository.js'
import { allStashes } from '../git/stash.js'
import { type Change, isSame, type Kind, ofKind, SYMBOLIC } from './changes.js'
import { readVersions } from './file-versions.js'
import { readOwners } from './owners.js'

export const PSEUDO_REFS = ['CHERRY_PICK_HEAD', 'REVERT_HEAD', 'REBASE_HEAD']
const STATE_FILES = ['MERGE_HEAD', 'MERGE_MSG', 'MERGE_MODE', 'MERGE_AUTOSTASH', 'SQUASH_MSG']
const STATE_FOLDERS = ['rebase-merge', 'rebase-apply', 'sequencer']

/** These changes with `after` set to what each thing holds now. `index` saves reading that again. */
export async function readPresent<Of extends Change>(
  repo: Repository,
  changes: readonly Of[],
  index?: IndexFile,
): Promise<Of[]> {
  const has = (kind: Kind): boolean => changes.some((change) => change.kind === kind)
  const namesOf = (kind: Kind): string[] => ofKind(changes, kind).map(({ name }) => name)
  const entries = has('entry') ? (index ?? (await IndexFile.read(repo))) : undefined
  const files = await readVersions(repo, repo.top, namesOf('file'))
  const states = await readVersions(repo, repo.layout.gitDir, namesOf('state'))
  const stashes = has('stash') ? await allStashes(repo) : []
  const owners = has('owner') ? readOwners(repo) : undefined
  const read: {
    [Each in Kind]: (change: Change) => Change<Each>['after'] | undefined | Promise<Change<Each>['after']>
  } = {
    ref: ({ name, before, after }) => readRef(repo, name, [before, after].some(isSymbolic)),
    config: ({ name }) => readBranchConfig(repo, name),
    entry: ({ name }) => entries?.at(name),
    file: ({ name }) => files.get(name),
    state: ({ name }) => states.get(name),
    stash: ({ name }) => stashes.find(({ id }) => id === name)?.message,
    folder: ({ name }) => entryAt(resolve(repo.layout.commonDir, name)) && true,
    owner: ({ name }) => owners?.get(name),
  }
  const present: Of[] = []
  for (const change of changes) present.push({ ...change, after: (await read[change.kind](change)) ?? null })
  return present
}

/** Those of these changes whose thing no longer holds what they left there. */
export async function changedSince<Of extends Change>(
  repo: Repository,
  changes: readonly Of[],
  index?: IndexFile,
): Promise<Of[]> {
  const present = await readPresent(repo, changes, index)
  return changes.filter(({ after }, at) => !isSame(after, present[at]?.after ?? null))
}

export function isSymbolic(value: Change['after']): value is `ref: ${string}` {
  return typeof value === 'string' && value.startsWith(SYMBOLIC)
}

/** An object id, `ref: <name>`, or null. */
export async function readRef(repo: Repository, name: string, mayBeSymbolic = false): Promise<string | null> {
  if (PSEUDO_REFS.includes(name) && keepsRefsInFiles(repo) && !entryAt(join(repo.layout.gitDir, name))) return null
  const loose = readLooseBranch(repo, name)
  if (loose) return loose
  const target = name === 'HEAD' ? await headRef(repo) : mayBeSymbolic && (await listRefs(repo, [name]))[0]?.symref
  return target ? SYMBOLIC + target : ((await findObject(repo, name))?.id ?? null)
}

/** A branch's own settings, such as its upstream. */
export async function readBranchConfig(repo: Repository, branch: string): Promise<[string, string][] | null> {
  const { config } = await openRepository(repo.top, repo.context)
  const entries = config.entries.filter(
    ({ file, key }) =>
      file === join(repo.layout.commonDir, 'config') && key.slice(0, key.lastIndexOf('.')) === `branch.${branch}`,
  )
  return entries.length > 0 ? entries.map(({ key, value }) => [key, value]) : null
}

/** The files in which git keeps a merge, rebase or pick that is under way, relative to the git directory. */
export function stateFiles({ layout: { gitDir } }: Repository): string[] {
  const inFolder = (folder: string): string[] =>
    entryAt(join(gitDir, folder))?.isDirectory()
      ? readdirSync(join(gitDir, folder)).map((name) => `${folder}/${name}`)
      : []
  return [...STATE_FILES, ...STATE_FOLDERS.flatMap(inFolder)]
}
