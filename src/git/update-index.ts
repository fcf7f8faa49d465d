import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { withScratchFolder } from '../files/scratch.js'
import type { IndexEntry } from './files/index-file.js'
import { joinFields } from './process/records.js'
import { literal } from './repository/paths.js'
import type { Repository } from './repository/repository.js'
import { emptyTree } from './revisions.js'

const MARKS = { assumed: '--assume-unchanged', skipped: '--skip-worktree' } as const

const asInput = (fields: string[]): Buffer => Buffer.from(joinFields(fields), 'latin1')

/** Gives these paths, read as `latin1`, exactly these stages and marks. */
export async function setIndexEntries(repo: Repository, wanted: [string, IndexEntry[] | null][]): Promise<void> {
  if (wanted.length === 0) return
  const entries = wanted.flatMap(([path, stages]) => (stages ?? []).map((entry) => ({ ...entry, path })))
  const nothing = '0'.repeat(emptyTree(repo).length)
  const lines = [
    ...wanted.map(([path]) => `0 ${nothing}\t${path}`),
    ...entries
      .filter(({ intended }) => !intended)
      .map(({ mode, id, stage, path }) => `${mode} ${id} ${stage}\t${path}`),
  ]
  await repo.run('update-index', ['-z', '--index-info'], { input: asInput(lines) })
  await intendToAdd(
    repo,
    entries.filter(({ intended }) => intended),
  )
  for (const mark of ['assumed', 'skipped'] as const) {
    const marked = entries.filter((entry) => entry.stage === 0 && entry[mark]).map(({ path }) => path)
    if (marked.length > 0) await repo.run('update-index', [MARKS[mark], '-z', '--stdin'], { input: asInput(marked) })
  }
}

/** Only `git add` makes such an entry, and only for a file that exists, so it is shown stand-ins. */
async function intendToAdd(repo: Repository, entries: { path: string; mode: string }[]): Promise<void> {
  if (entries.length === 0) return
  await withScratchFolder(async (folder) => {
    const inFolder = (path: string): Buffer => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from(path, 'latin1')])
    for (const { path, mode } of entries) {
      mkdirSync(inFolder(dirname(path)), { recursive: true })
      if (mode === '120000') symlinkSync('.', inFolder(path))
      else writeFileSync(inFolder(path), '', { mode: mode === '100755' ? 0o755 : 0o644 })
    }
    await repo.run('add', ['--intent-to-add', '--force', '--sparse', '--pathspec-from-file=-', '--pathspec-file-nul'], {
      env: { GIT_WORK_TREE: folder },
      input: asInput(entries.map(({ path }) => literal(path))),
    })
  })
}

/** Stages these files as the disk has them, ignored or not; one that is gone leaves the index. */
export async function stageFiles(repo: Repository, paths: string[]): Promise<void> {
  if (paths.length === 0) return
  await repo.run('update-index', ['--add', '--remove', '--replace', '-z', '--stdin'], { input: joinFields(paths) })
}

/** Git takes a file whose times differ from the index for a changed one, and then refuses to replace it. */
export async function refreshIndex(repo: Repository): Promise<void> {
  await repo.run('update-index', ['-q', '--ignore-submodules', '--unmerged', '--refresh'], { okCodes: [1] })
}

export async function clearMarks(repo: Repository, marked: Record<keyof typeof MARKS, string[]>): Promise<void> {
  for (const mark of ['assumed', 'skipped'] as const) {
    if (marked[mark].length === 0) continue
    await repo.run('update-index', [MARKS[mark].replace('--', '--no-'), '-z', '--stdin'], {
      input: joinFields(marked[mark]),
      overrides: [['core.splitIndex', 'false']],
    })
  }
}

/** Has git write the index anew, in this version, and split or sparse if the repository is set up so. */
export async function rewriteIndex(repo: Repository, version: number): Promise<void> {
  await repo.run('update-index', [`--index-version=${version}`, '--force-write-index'])
}
