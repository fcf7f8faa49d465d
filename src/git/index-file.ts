import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { GITLINK_MODE, parseChanges } from './diff.js'
import { joinFields, splitFields } from './records.js'
import type { Repository } from './repository.js'
import { emptyTree, headOrEmptyTree } from './revisions.js'

export interface IndexEntry {
  /** `H` for an ordinary entry; `S` for skip-worktree; lower case for assume-unchanged. */
  flag: string
  mode: string
  id: string
  /** 0, or 1 to 3 for the sides of a conflict. */
  stage: string
  path: string
}

/** The entries of the index, or of a copy of one. */
export async function listIndex(repo: Repository, file?: string, pathspecs: string[] = []): Promise<IndexEntry[]> {
  const env: Record<string, string> = file === undefined ? {} : { GIT_INDEX_FILE: file }
  return splitFields(await repo.text('ls-files', ['-z', '--stage', '-v', '--', ...pathspecs], { env })).map((field) => {
    const tab = field.indexOf('\t')
    const [flag = '', mode = '', id = '', stage = ''] = field.slice(0, tab).split(' ')
    return { flag, mode, id, stage, path: field.slice(tab + 1) }
  })
}

/** Lends a folder for a throw-away index or object store. */
export async function withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), 'git-mcp-gateway-'))
  try {
    return await use(folder)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/** The blobs that only the index may hold. */
export async function stagedBlobs(repo: Repository): Promise<string[]> {
  const args = [
    '--cached',
    '--raw',
    '-z',
    '--no-renames',
    '--ita-invisible-in-index',
    await headOrEmptyTree(repo),
    '--',
  ]
  const changes = parseChanges(await repo.text('diff-index', args))
  return changes.filter(({ id, mode }) => /[^0]/.test(id) && mode !== GITLINK_MODE).map(({ id }) => id)
}

/** Replaces all stages of these paths by `entries`. */
export async function setIndexEntries(repo: Repository, paths: string[], entries: IndexEntry[]): Promise<void> {
  const nothing = '0'.repeat(emptyTree(repo).length)
  const lines = [
    ...paths.map((path) => `0 ${nothing}\t${path}`),
    ...entries.map(({ mode, id, stage, path }) => `${mode} ${id} ${stage}\t${path}`),
  ]
  await repo.run('update-index', ['-z', '--index-info'], { input: joinFields(lines) })
}

/** Rebase and stash take a file whose times differ from the index for a changed one. */
export async function refreshIndex(repo: Repository): Promise<void> {
  await repo.run('update-index', ['-q', '--ignore-submodules', '--unmerged', '--refresh'], { okCodes: [1] })
}
