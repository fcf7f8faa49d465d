import { GatewayError } from '../../errors.js'
import { pathspecOf, planStaging, stage } from '../../git/add.js'
import { findObject } from '../../git/caches/resolver.js'
import { commitIndex, isMerging, requireMessage, runPreCommitHook } from '../../git/commit.js'
import type { FileDiff } from '../../git/diff.js'
import { stagedChanges } from '../../git/diff-index.js'
import { encodeName, IndexFile } from '../../git/files/index-file.js'
import { isAncestor } from '../../git/merge.js'
import { listTree } from '../../git/objects.js'
import { writeTree } from '../../git/read-tree.js'
import { checkedOutRefs } from '../../git/refs.js'
import { requireNothingUnderWay } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { headOrEmptyTree, resolveCommit } from '../../git/revisions.js'
import { readStatus } from '../../git/status.js'
import { setIndexEntries } from '../../git/update-index.js'
import { scratchIndex } from '../../journal/index-lock.js'
import type { PlannedChanges } from '../../journal/planned-changes.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import { checkCommit } from '../../writes/checks.js'
import type { Plan } from '../../writes/plan.js'
import type { WriteContext } from '../context.js'
import { filesOf } from './affected-files.js'
import { planContent, type Staged } from './commit-content.js'
import { headMove, resetIndexAlone } from './discard.js'
import { foldInto } from './fold.js'
import { requireUnpublished } from './own-commits.js'
import { describeCommit } from './sequence.js'

export interface CommitRequest {
  /** Only a commit that is folded into another can do without. */
  message: string | undefined
  stage: Staged
  /** The commit of this branch that takes the change in. */
  foldInto?: string | undefined
}

export interface Committed {
  id: string
  files: string[]
}

/** Stages these paths. Git stages the rest before it fails on an ignored file, but only in the scratch index. */
export async function planStage(repo: Repository, paths: string[]): Promise<Plan<void>> {
  const staging = await planStaging(
    repo,
    paths.map((path) => pathspecOf(repo, path)),
  )
  let candidate = repo
  return {
    changes: { index: true, staged: staging.files },
    async prepare() {
      candidate = scratchIndex(repo, 'candidate')
      await stage(candidate, staging.pathspecs, staging.areTracked)
    },
    apply: async (operation) => operation.adoptIndex(candidate),
  }
}

export function planUnstage(repo: Repository): Plan<string> {
  repo.requireWorkTree()
  return { changes: { index: true }, apply: (operation) => resetIndexAlone(repo, operation, { quiet: true }) }
}

/** Builds the commit's content in a scratch index and checks it there, so a refusal has nothing to take back. */
export async function planCommit(
  context: WriteContext,
  { message, stage: wanted, foldInto: target }: CommitRequest,
): Promise<Plan<Committed>> {
  const { repo } = context
  if (message !== undefined || !target) requireMessage(message ?? '')
  repo.requireWorkTree()
  const mayBeEmpty = isMerging(repo) || (target !== undefined && message !== undefined)
  if (wanted === 'nothing') await requireStagedChanges(repo, mayBeEmpty)
  repo.requireIdentity()
  const head = await headOrEmptyTree(repo)
  if (target) await requireFoldable(repo, head, target)
  const content = await planContent(context, wanted)
  let [candidate, committed] = [repo, repo]
  let files: FileDiff[] = []
  let folded: string | undefined
  const changes: PlannedChanges = { refs: await checkedOutRefs(repo), index: true, staged: content.reads }
  return {
    changes,
    async prepare() {
      candidate = scratchIndex(repo, 'candidate')
      committed = await content.build(candidate)
      files = await stagedChanges(committed, head, '--find-renames')
      // A hook may rewrite the files of the commit, and undo must then bring them back.
      if (repo.settings.hooks && repo.hasHook('pre-commit')) changes.files = filesOf(repo, files)
      if (files.length === 0 && !mayBeEmpty)
        throw new GatewayError('wrong_state', ['nothing to commit', ...(content.leftOut ?? [])].join('. '))
      const isDeep = target !== undefined && target !== head
      if (isDeep) await runPreCommitHook(committed)
      await checkCommit(committed, context)
      await requireResolved(repo, candidate, content.conflicted)
      if (isDeep) folded = await foldInto(repo, head, target, await writeTree(committed), message)
    },
    async apply(operation) {
      operation.adoptIndex(candidate)
      const before = operation.head
      if (folded) await applyChanges(operation, [headMove(operation, folded)], `commit (fixup): into ${target}`)
      else {
        const kind = target ? ' (amend)' : isMerging(repo) ? ' (merge)' : before ? '' : ' (initial)'
        await operation.runGit(`commit${kind}`, (git) =>
          commitIndex(
            committed === candidate ? git : git.withIndex(committed.indexPath),
            message,
            target !== undefined,
          ),
        )
        if (changes.files && committed !== candidate) await followHook(operation.repo, committed, files)
      }
      return {
        id: (operation.head !== before && operation.head) || (await resolveCommit(repo, 'HEAD')),
        files: files.map(({ path }) => path),
      }
    },
  }
}

/** A hook stages what it rewrites in the index of a partial commit, and the real one would take that back. */
async function followHook(repo: Repository, committed: Repository, files: FileDiff[]): Promise<void> {
  const [index, final] = [await IndexFile.read(repo), await IndexFile.read(committed)]
  const names = files
    .filter(({ path, id }) => index.at(encodeName(path))?.[0]?.id === id)
    .map(({ path }) => encodeName(path))
  await setIndexEntries(
    repo,
    names.map((name) => [name, final.at(name)]),
  )
}

async function requireFoldable(repo: Repository, head: string, target: string): Promise<void> {
  await requireNothingUnderWay(repo)
  if (!(await isAncestor(repo, target, head)))
    throw new GatewayError('invalid_value', `${await describeCommit(repo, target)} is not on this branch.`)
  await requireUnpublished(repo, target)
}

/** Throws unless the index holds something to commit, naming what the caller probably forgot. */
async function requireStagedChanges(repo: Repository, mayBeEmpty: boolean): Promise<void> {
  const staged = await stagedChanges(repo, await headOrEmptyTree(repo))
  const conflicts = staged.filter(({ status }) => status === 'U').map(({ path }) => path)
  if (conflicts.length > 0) throw unmerged(conflicts)
  if (staged.length > 0 || mayBeEmpty) return
  const unstaged = listSome((await readStatus(repo)).entries.map(({ path }) => path))
  if (!unstaged) throw new GatewayError('wrong_state', 'nothing to commit: the working tree is clean.')
  throw new GatewayError('wrong_state', `nothing to commit: these changes are not staged: ${unstaged}.`, 'stage')
}

/**
 * A conflict without markers, as in a binary or a deleted file, looks resolved when nobody has touched it. Staging it
 * unasked would drop one side.
 */
async function requireResolved(repo: Repository, prepared: Repository, conflicted: string[]): Promise<void> {
  if (conflicted.length === 0) return
  const [index, merged] = [await IndexFile.read(repo), await findObject(repo, 'AUTO_MERGE')]
  const candidate = await IndexFile.read(prepared)
  const untouched: string[] = []
  for (const path of conflicted) {
    const [staged] = candidate.at(encodeName(path)) ?? []
    const sides = index.at(encodeName(path)) ?? []
    const left = merged ? [(await listTree(repo, merged.id, false, path))[0]?.id] : sides.map(({ id }) => id)
    if (left.includes(staged?.id)) untouched.push(path)
  }
  if (untouched.length > 0) throw unmerged(untouched)
}

function unmerged(paths: string[]): GatewayError {
  return new GatewayError(
    'wrong_state',
    `Cannot commit with unmerged files: ${listSome(paths)}. Resolve and stage them.`,
  )
}
