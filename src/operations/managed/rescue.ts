import { entryAt } from '../../files/stamps.js'
import { findObject } from '../../git/caches/resolver.js'
import { commitTree } from '../../git/commit.js'
import { encodeName } from '../../git/files/index-file.js'
import { makeTree, storeFiles, type TreeEdit, treeMode } from '../../git/make-tree.js'
import { listTree } from '../../git/objects.js'
import { branchRef, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { emptyTree } from '../../git/revisions.js'
import { ofKind } from '../../journal/changes.js'
import type { OperationRecord } from '../../journal/operation-log.js'
import { isSymbolic } from '../../journal/present.js'
import { headBefore } from '../../journal/settle.js'
import { Snapshot } from '../../journal/snapshot.js'
import { count } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { createBranch } from '../committing/branch.js'
import { unsharedCommits } from './purged.js'

/** One branch that will hold work which a resync took away. */
interface Rescue {
  branch: string
  tip: string
  commits: number
  /** What was staged, and then what was only on disk. Each becomes a commit. */
  uncommitted: { message: string; edits: TreeEdit[] }[]
}

/**
 * Brings back on new branches what a resync took away, for when the checkout has moved on and undo may not touch it.
 * Undefined when the resync took no work.
 */
export async function planRescue(
  repo: Repository,
  record: OperationRecord,
): Promise<(Plan<string> & { steps: string[] }) | undefined> {
  const rescues = await findWork(repo, record)
  if (rescues.length === 0) return undefined
  return {
    steps: [
      ...rescues.map((rescue) => `Make the branch ${describe(rescue)}`),
      'Leave the checkout as it is, since it has moved on',
    ],
    changes: { refs: rescues.map(({ branch }) => branchRef(branch)) },
    undoes: record.id,
    async apply(operation) {
      await restoreContent(repo, record)
      for (const rescue of rescues) await createBranch(operation, rescue.branch, await commitWork(repo, rescue))
      return `The checkout has moved on since the resync, so the work is back on ${rescues.map(describe).join(', and on ')}.`
    },
  }
}

function describe({ branch, commits, uncommitted }: Rescue): string {
  const files = new Set(uncommitted.flatMap(({ edits }) => edits.map(([path]) => path))).size
  const parts = [commits && count(commits, 'commit'), files && `the uncommitted changes to ${count(files, 'file')}`]
  return `${branch}, with ${parts.filter(Boolean).join(' and ')}`
}

async function findWork(repo: Repository, record: OperationRecord): Promise<Rescue[]> {
  const refs = ofKind([...record.changes, ...record.watched], 'ref')
  const head = refs.find(({ name }) => name === 'HEAD')?.before ?? null
  const checkedOut = isSymbolic(head) ? shortName(head.replace('ref: ', '')) : 'detached'
  // The record has HEAD and its branch in either list, depending on which of them moved.
  const tips = new Map([[checkedOut, headBefore(repo, { ...record, watched: refs })]])
  for (const { name, before } of ofKind(record.changes, 'ref'))
    if (name.startsWith('refs/heads/') && before) tips.set(shortName(name), before)
  const rescues: Rescue[] = []
  for (const [name, tip] of tips) {
    const commits = tip === emptyTree(repo) ? 0 : (await unsharedCommits(repo, tip)).own.length
    const uncommitted = name === checkedOut ? await uncommittedIn(repo, record, tip) : []
    const branch = `before-resync-${record.id.slice(-6)}/${name}`
    if (commits > 0 || uncommitted.length > 0) rescues.push({ branch, tip, commits, uncommitted })
  }
  return rescues
}

async function uncommittedIn(
  repo: Repository,
  { changes }: OperationRecord,
  tip: string,
): Promise<Rescue['uncommitted']> {
  const held = new Map((await listTree(repo, tip, true)).map(({ path, mode, id }) => [encodeName(path), mode + id]))
  const isNew = ([path, entry]: TreeEdit): boolean => {
    const [before, after] = [held.get(path) ?? '', entry ? entry.mode + entry.id : '']
    held.set(path, after)
    return before !== after
  }
  const staged = ofKind(changes, 'entry')
    .filter(({ before }) => (before ?? []).every(({ stage, intended }) => stage === 0 && !intended))
    .map(({ name, before }): TreeEdit => [name, before?.[0] ?? null])
  const files = ofKind(changes, 'file').map(
    ({ name, before }): TreeEdit => [encodeName(name), before && { id: before.id, mode: treeMode(before.mode) }],
  )
  return [
    { message: 'Keep what was staged before the resync\n', edits: staged.filter(isNew) },
    { message: 'Keep the files as they were before the resync\n', edits: files.filter(isNew) },
  ].filter(({ edits }) => edits.length > 0)
}

async function restoreContent(repo: Repository, { id, changes }: OperationRecord): Promise<void> {
  const snapshot = new Snapshot(repo, id)
  snapshot.restoreObjects()
  const saved = ofKind(changes, 'file').flatMap(({ before }) => (before ? snapshot.filePath(before.id) : []))
  await storeFiles(repo, saved.filter(entryAt))
}

async function commitWork(repo: Repository, { tip, uncommitted }: Rescue): Promise<string> {
  // An operator has no identity of their own here.
  const [name, email] = ['git-mcp-gateway', 'git-mcp-gateway@localhost']
  const env = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email }
  let head = tip
  for (const { message, edits } of uncommitted) {
    const parents = (await findObject(repo, head))?.type === 'commit' ? [head] : []
    head = await commitTree(repo, await makeTree(repo, head, edits), parents, message, { env })
  }
  return head
}
