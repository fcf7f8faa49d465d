import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { withScratchFolder } from '../files/scratch.js'
import { type FileDiff, trialChanges } from './diff.js'
import { MERGE_STYLE } from './merge.js'
import { splitFields, splitLines } from './process/records.js'
import { gitFailure } from './process/run.js'
import type { Repository } from './repository/repository.js'

export interface TrialMerge {
  tree: string
  clean: boolean
  conflicts: string[]
}

/** The tree that merging would give, conflict markers and all. Its objects stay, as those of the merge itself would. */
export async function mergedTree(
  repo: Repository,
  ours: string,
  theirs: string,
  env?: Record<string, string>,
): Promise<TrialMerge> {
  const args = ['--write-tree', '-z', '--name-only', '--no-messages', ours, theirs]
  const output = await repo.run('merge-tree', args, { env, overrides: MERGE_STYLE, okCodes: [1] })
  const [tree, ...paths] = splitFields(output.stdout)
  // Status 1 means a conflict only if a tree was printed.
  if (!tree) throw gitFailure('merge-tree', output)
  return { tree, clean: output.code === 0, conflicts: [...new Set(paths)].filter((path) => path !== '') }
}

/** The same without touching the repository. */
export function tryMerge(repo: Repository, ours: string, theirs: string): Promise<TrialMerge> {
  return inThrowAwayStore(repo, (env) => mergedTree(repo, ours, theirs, env))
}

/** The files that merging would change on our side without a conflict. */
export function cleanlyMerged(repo: Repository, ours: string, theirs: string): Promise<FileDiff[]> {
  return inThrowAwayStore(repo, async (env) => {
    const { tree, conflicts } = await mergedTree(repo, ours, theirs, env)
    return (await trialChanges(repo, ours, tree, env)).filter(({ path }) => !conflicts.includes(path))
  })
}

export interface TrialPick extends TrialMerge {
  /** The files in which it differs from `compared`. */
  differing: string[]
  /** With `readsConflicts`, each file in conflict with its markers, as raw text. */
  marked: Map<string, string>
}

/** What picking a commit onto another would give. */
export function tryPick(
  repo: Repository,
  commit: string,
  onto: string,
  { compared = onto, readsConflicts = false } = {},
): Promise<TrialPick> {
  return inThrowAwayStore(repo, async (env) => {
    // Git 2.39 cannot be told a merge's base, so this side is made a child of it.
    const [tree, parent] = splitLines(await repo.text('rev-parse', [`${onto}^{tree}`, `${commit}^`]))
    const input = `tree ${tree}\nparent ${parent}\nauthor a <a> 1 +0000\ncommitter a <a> 1 +0000\n\n`
    const ours = (await repo.text('hash-object', ['-t', 'commit', '-w', '--stdin'], { env, input })).trim()
    const picked = await mergedTree(repo, ours, commit, env)
    const differing = (await trialChanges(repo, picked.tree, compared, env)).map(({ path }) => path)
    const marked = new Map<string, string>()
    for (const path of readsConflicts ? picked.conflicts : []) {
      const { bytes } = await repo.run('cat-file', ['blob', `${picked.tree}:${path}`], { env, okCodes: [128] })
      marked.set(path, bytes.toString('latin1'))
    }
    return { ...picked, differing, marked }
  })
}

function inThrowAwayStore<Result>(
  repo: Repository,
  use: (env: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  return withScratchFolder((objects) => {
    mkdirSync(join(objects, 'info'))
    writeFileSync(join(objects, 'info/alternates'), `${join(repo.layout.commonDir, 'objects')}\n`)
    return use({ GIT_OBJECT_DIRECTORY: objects })
  })
}
