import { GatewayError } from '../errors.js'
import { MERGE_STYLE } from './merge.js'
import type { Output } from './process/run.js'
import { readStateFile, type Sequence, sequenceUnderWay } from './repository/in-progress.js'
import type { Repository, RunOptions } from './repository/repository.js'
import { headCommit } from './revisions.js'

// `:` tells git to take the message as it is, without starting an editor. Exit status 1 is a stop, as at a conflict.
const OPTIONS: RunOptions = {
  env: { GIT_EDITOR: ':' },
  overrides: [
    ...MERGE_STYLE,
    ['notes.rewrite.rebase', 'false'],
    ['rebase.rebaseMerges', 'false'],
    ['advice.mergeConflict', 'false'],
  ],
  okCodes: [1],
}
// Only the flag beats `pull.twohead`, which can name a program.
const STRATEGY = '--strategy=ort'
/** What git appends to the message of a step that stopped. */
const CONFLICT_HINT = /\n# (-+ >8 -+\n[\s\S]*|Conflicts:(\n#\t.*)*)$/

/** Git ends with the status of a stop then too, and leaves the files cut off. */
export function couldNotWriteFiles({ stderr }: Output): boolean {
  return /^error: unable to (write|create) (file|symlink) /m.test(stderr)
}

/** With `todo` it takes those steps in place of git's own list. */
export function rebase(repo: Repository, onto: string, todo?: string): Promise<Output> {
  const plain = [
    '--merge',
    STRATEGY,
    '--no-autostash',
    '--no-autosquash',
    '--no-update-refs',
    '--no-fork-point',
    '--quiet',
  ]
  if (todo === undefined) return repo.run('rebase', [...plain, onto], OPTIONS)
  return repo.run('rebase', [...plain, '--interactive', '--empty=drop', onto], {
    ...OPTIONS,
    // Git runs the editor through a shell, so the list reaches it as a variable and never as code.
    env: { ...OPTIONS.env, GIT_SEQUENCE_EDITOR: 'printf %s "$GIT_MCP_TODO" >', GIT_MCP_TODO: todo },
    overrides: [...(OPTIONS.overrides ?? []), ['rebase.missingCommitsCheck', 'ignore']],
  })
}

export function replay(
  repo: Repository,
  command: 'cherry-pick' | 'revert',
  commits: string[],
  { mainline, recordOrigin }: { mainline?: number | undefined; recordOrigin?: boolean | undefined },
): Promise<Output> {
  return repo.run(
    command,
    [
      '--no-edit',
      STRATEGY,
      ...(mainline ? [`--mainline=${mainline}`] : []),
      ...(recordOrigin ? ['-x'] : []),
      ...commits,
    ],
    OPTIONS,
  )
}

/** A pick that turned out empty can only be skipped. */
export async function continueSequence(repo: Repository, sequence: Sequence, isEmpty: boolean): Promise<Output> {
  const committed = isEmpty && sequence !== 'merge' ? undefined : await commitKeepingHashLines(repo, sequence)
  if (committed && !(await sequenceUnderWay(repo))) return committed
  if (sequence === 'merge') return repo.run('commit', ['--no-edit', '--cleanup=strip'])
  return repo.run(sequence, [isEmpty && sequence !== 'rebase' ? '--skip' : '--continue'], OPTIONS)
}

/** In going on, git drops each line of the message that starts with `#`, as in "#12 Fix". This commits such a one first. */
async function commitKeepingHashLines(repo: Repository, sequence: Sequence): Promise<Output | undefined> {
  const message =
    (readStateFile(repo, 'SQUASH_MSG') ?? readStateFile(repo, 'MERGE_MSG'))?.replace(CONFLICT_HINT, '') ?? ''
  if (!/^#/m.test(message) || repo.config.get('core.commentchar') || repo.config.get('core.commentstring'))
    return undefined
  if (sequence !== 'rebase') return repo.run('commit', ['--file=-'], { input: message })
  const isPick = /(^|\n)p(ick)? .*$/.test(readStateFile(repo, 'rebase-merge/done') ?? '')
  return isPick ? repo.run('commit', ['--reuse-message=REBASE_HEAD']) : undefined
}

/** The revision that an abort returns to. Like git, it does not rewind past a commit that someone made meanwhile. */
export async function sequenceOrigin(repo: Repository): Promise<string> {
  const isSafe = readStateFile(repo, 'sequencer/abort-safety') === (await headCommit(repo))
  const files = ['rebase-merge/orig-head', 'rebase-apply/orig-head', ...(isSafe ? ['sequencer/head'] : [])]
  return files.map((name) => readStateFile(repo, name)).find(Boolean) ?? 'HEAD'
}

/** The commits still to be applied. Throws when plain git began the sequence with steps that the gateway must not take. */
export function remainingSteps(repo: Repository): string[] {
  const todo = readStateFile(repo, 'rebase-merge/git-rebase-todo') ?? readStateFile(repo, 'sequencer/todo') ?? ''
  const steps = todo
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => !/^(#|$|noop$|b(reak)?$)/.test(line))
  const commits = steps.map(
    (step) =>
      /^(?:p|pick|revert|r|reword|e|edit|s|squash|f|fixup(?: -[Cc])?|d|drop) +([0-9a-f]{4,64})\b/.exec(step)?.[1],
  )
  const options = readStateFile(repo, 'sequencer/opts') ?? ''
  const strategies = [
    readStateFile(repo, 'rebase-merge/strategy') ?? 'ort',
    ...[...options.matchAll(/strategy\s*=\s*(.*)/gi)].map(([, name]) => name),
  ]
  const foreignFiles = ['rebase-apply/next', 'rebase-merge/update-refs', 'rebase-merge/autostash', 'MERGE_AUTOSTASH']
  if (
    commits.includes(undefined) ||
    strategies.some((name) => name !== 'ort') ||
    foreignFiles.some((name) => readStateFile(repo, name))
  ) {
    throw new GatewayError(
      'unsafe_repository',
      'Plain git began this with steps that run programs, move other refs or apply a stash. A person must finish it.',
    )
  }
  return commits as string[]
}
