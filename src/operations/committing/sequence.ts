import { GatewayError, OvertakenError } from '../../errors.js'
import { stagedChanges } from '../../git/diff-index.js'
import type { HookedWork } from '../../git/hooks.js'
import { readCommit } from '../../git/log.js'
import type { Output } from '../../git/process/run.js'
import { gitFailure } from '../../git/process/run.js'
import type { Sequence } from '../../git/repository/in-progress.js'
import { readStateFile, sequenceUnderWay, workingBranch } from '../../git/repository/in-progress.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit, resolveCommit } from '../../git/revisions.js'
import { continueSequence, couldNotWriteFiles, remainingSteps, sequenceOrigin } from '../../git/sequencer.js'
import { stashedPaths } from '../../git/stash-contents.js'
import { isStaged, isUnstaged, isUntracked, pathsOf, readStatus } from '../../git/status.js'
import type { Change } from '../../journal/changes.js'
import { differs, SYMBOLIC } from '../../journal/changes.js'
import { scratchIndex } from '../../journal/index-lock.js'
import type { Operation } from '../../journal/operation.js'
import { runInScratchTree } from '../../journal/scratch-tree.js'
import { applyChanges } from '../../journal/steps.js'
import { listSome } from '../../output/text.js'
import { checkCommit } from '../../writes/checks.js'
import type { Plan } from '../../writes/plan.js'
import type { WriteContext } from '../context.js'
import { filesOfCommits, filesToReach } from './affected-files.js'
import { planNamed } from './commit-content.js'
import { conflictedFiles, mergeDriverHint } from './conflicts.js'
import { discardChanges, forgetting, headMove, switchFiles } from './discard.js'
import { bringBack } from './stash.js'

const STOPPED_AT: Record<Sequence, string> = {
  merge: 'MERGE_HEAD',
  rebase: 'REBASE_HEAD',
  'cherry-pick': 'CHERRY_PICK_HEAD',
  revert: 'REVERT_HEAD',
}

const SHELL_ADVICE = /^(hint:|Not committing merge; use).*$/gm

/** How a merge, rebase, pick or revert ended. */
export interface Ended {
  sequence: Sequence
  head: string
}

/** Runs a git that merges, rebases, picks or reverts. `action` names its reflog entries. */
export function runSequence(
  operation: Operation,
  action: string,
  run: (git: Repository) => Promise<Output>,
  work: HookedWork[] = ['replay'],
): Promise<Output> {
  const runWhole = async (git: Repository): Promise<Output> => {
    const output = await run(git)
    if (couldNotWriteFiles(output)) throw gitFailure(action.replace(/ .*/, ''), output)
    return output
  }
  return runInScratchTree(operation, runWhole, { action, work })
}

/** The commit at which git finished. Throws when it stopped instead, with the next step. */
export async function requireFinished(operation: Operation, sequence: Sequence, output: Output): Promise<string> {
  const { repo } = operation
  // A commit that is applied already is passed over. Git would stop to ask.
  while (sequence === 'cherry-pick' && /now empty/.test(output.stderr)) {
    repo.context.note(
      `${await describeCommit(repo, await resolveCommit(repo, STOPPED_AT[sequence]))} was passed over: it changes nothing here.`,
    )
    output = await runSequence(operation, sequence, (git) => continueSequence(git, sequence, true))
  }
  if (!(await sequenceUnderWay(repo)) && !(sequence === 'merge' && isSquashing(repo) && output.code !== 0)) {
    if (output.code !== 0) throw gitFailure(sequence, output)
    return operation.head ?? resolveCommit(repo, 'HEAD')
  }
  const commit = await findCommit(repo, STOPPED_AT[sequence])
  const stopped = `The ${sequence} stopped${commit ? ` at ${await describeCommit(repo, commit)}` : ''}`
  const conflicts = await conflictedFiles(repo)
  if (conflicts.length > 0) {
    const hint = await mergeDriverHint(repo, conflicts)
    throw new GatewayError('conflict', `${stopped} with conflicts in ${listSome(conflicts, 50)}.${hint}`, 'resolve')
  }
  const isEmpty = /now empty|nothing to commit/.test(output.stderr + output.stdout)
  throw new GatewayError(
    'conflict',
    `${stopped}: ${isEmpty ? 'it changes nothing here.' : output.stderr.replace(SHELL_ADVICE, '').trim()}`,
    judgesMessage(repo, sequence) ? 'reword-merge' : 'go-on',
  )
}

/** Going on would offer such a hook the same message again. */
const judgesMessage = (repo: Repository, sequence: Sequence): boolean =>
  sequence === 'merge' && Boolean(repo.settings.hooks) && repo.hasHook('commit-msg')

export async function describeCommit(repo: Repository, id: string): Promise<string> {
  const { shortId, subject } = await readCommit(repo, id)
  return `${shortId} (${subject})`
}

/** Stages `paths` and goes on, or with `skip` passes over the commit at which it stopped. */
export async function planContinue(
  context: WriteContext,
  { paths, skip }: { paths: string[]; skip: boolean },
): Promise<Plan<Ended>> {
  const { repo } = context
  const { sequence, branch } = await requireUnderWay(repo)
  repo.requireIdentity()
  if (skip && (sequence === 'merge' || paths.length > 0))
    throw new GatewayError(
      'invalid_value',
      'skip drops the commit at which a rebase, pick or revert stopped. It goes with neither a merge nor paths.',
    )
  const head = await resolveCommit(repo, 'HEAD')
  const steps = await Promise.all(remainingSteps(repo).map((step) => resolveCommit(repo, step)))
  const content = paths.length > 0 ? await planNamed(repo, paths) : undefined
  const discarded = skip ? await filesOfStoppedStep(repo, sequence) : []
  // Git refuses to go on with a rebase beside these, so it must see them.
  const unstaged =
    sequence === 'rebase' && !skip
      ? pathsOf((await readStatus(repo, [], 'no')).entries.filter((entry) => isUnstaged(entry) && !entry.submodule))
      : []
  let [candidate, isEmpty] = [repo, true]
  return {
    changes: {
      refs: branch ? [branch] : [],
      index: true,
      files: [...discarded, ...unstaged, ...(await filesOfCommits(repo, steps, head))],
      staged: content?.reads,
      incoming: [steps.at(-1) ?? head],
      replays: true,
    },
    async prepare() {
      if (skip) return
      candidate = scratchIndex(repo, 'candidate')
      await content?.build(candidate)
      const staged = await stagedChanges(candidate, head)
      const unmerged = staged.filter(({ status }) => status === 'U').map(({ path }) => path)
      if (unmerged.length > 0)
        throw new GatewayError(
          'conflict',
          `These files are still unmerged: ${listSome(unmerged, 50)}. Resolve their conflicts.`,
          'stage-resolved',
        )
      isEmpty = staged.length === 0
      await checkCommit(candidate, context)
    },
    async apply(operation) {
      if (skip) await discardChanges(operation, discarded)
      else operation.adoptIndex(candidate)
      const action = sequence === 'merge' ? 'commit (merge)' : sequence
      const output = await runSequence(operation, action, (git) => continueSequence(git, sequence, isEmpty), [
        'commit',
        'replay',
      ]).catch((error) => {
        const isRefused = error instanceof GatewayError && error.code === 'git_failed' && judgesMessage(repo, sequence)
        throw isRefused ? new GatewayError(error.code, error.message, 'reword-merge') : error
      })
      return { sequence, head: await requireFinished(operation, sequence, output) }
    },
  }
}

/** What giving up the step at which git stopped discards. Outside a rebase, unstaged changes were there before. */
async function filesOfStoppedStep(repo: Repository, sequence: Sequence): Promise<string[]> {
  const { entries } = await readStatus(repo)
  return pathsOf(
    entries.filter(
      (entry) =>
        !entry.submodule && (isStaged(entry) || entry.conflicted || (sequence === 'rebase' && !isUntracked(entry))),
    ),
  )
}

/** Those of these files that the stopped step cannot have changed, since both of its sides have them alike. */
async function outsideTheStep(repo: Repository, sequence: Sequence, files: string[]): Promise<string[]> {
  const sides = {
    merge: 'MERGE_HEAD',
    rebase: 'REBASE_HEAD',
    'cherry-pick': 'CHERRY_PICK_HEAD',
    revert: 'REVERT_HEAD^',
  }
  const theirs = await findCommit(repo, sides[sequence])
  if (!theirs) return []
  const differing = new Set(await filesToReach(repo, theirs))
  return files.filter((path) => !differing.has(path))
}

/** A squash merge leaves no MERGE_HEAD. */
const isSquashing = (repo: Repository): boolean => readStateFile(repo, 'SQUASH_MSG') !== undefined

/** Git's own abort forces its way back, over any edit that arrives meanwhile, so this takes the steps itself. */
export async function planAbort(repo: Repository): Promise<Plan<Ended>> {
  const { sequence, branch } = await requireUnderWay(repo)
  if (readStateFile(repo, 'rebase-apply/applying') !== undefined)
    throw new GatewayError('wrong_state', "A 'git am' is under way here, and a person must finish it.")
  const isRebase = sequence === 'rebase'
  const origin =
    (isRebase && branch && (await findCommit(repo, branch))) || (await resolveCommit(repo, await sequenceOrigin(repo)))
  const discarded = await filesOfStoppedStep(repo, sequence)
  const unrelated = await outsideTheStep(repo, sequence, discarded)
  const stash = readStateFile(repo, 'rebase-merge/autostash') ?? readStateFile(repo, 'rebase-apply/autostash')
  const files = [...discarded, ...(await filesToReach(repo, origin)), ...(stash ? await stashedPaths(repo, stash) : [])]
  return {
    changes: { refs: branch ? [branch] : [], index: true, files, incoming: [origin] },
    async apply(operation) {
      await discardChanges(operation, discarded)
      await switchFiles(operation, origin)
      const returning: Change[] =
        isRebase && branch
          ? [
              { kind: 'ref', name: branch, before: operation.ref(branch), after: origin },
              { kind: 'ref', name: 'HEAD', before: operation.ref('HEAD'), after: SYMBOLIC + branch },
            ]
          : [headMove(operation, origin)]
      if (isRebase && branch && (operation.ref(branch) ?? origin) !== origin) throw new OvertakenError(branch)
      const reason = isRebase ? `rebase (abort): returning to ${branch ?? origin}` : `reset: moving to ${origin}`
      const isPart = (name: string): boolean => isRebase || !/^rebase/i.test(name)
      await applyChanges(operation, [...returning.filter(differs), ...forgetting(operation, isPart)], reason)
      if (stash) await bringBack(operation, stash, 'autostash')
      if (unrelated.length > 0)
        repo.context.note(`Changes that were no part of the ${sequence} went with it: ${listSome(unrelated)}.`, 'undo')
      return { sequence, head: origin }
    },
  }
}

async function requireUnderWay(repo: Repository): Promise<{ sequence: Sequence; branch: string | undefined }> {
  const sequence = (await sequenceUnderWay(repo)) ?? (isSquashing(repo) ? 'merge' : undefined)
  if (!sequence) throw new GatewayError('wrong_state', 'No merge, rebase, cherry-pick or revert is under way here.')
  return { sequence, branch: await workingBranch(repo) }
}
