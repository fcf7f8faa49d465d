import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { tryMerge } from '../../git/merge-tree.js'
import type { CountedChange } from '../../git/numstat.js'
import type { Versions } from '../../git/range-diff.js'
import { rangeDiff } from '../../git/range-diff.js'
import { requireMergeBase } from '../../git/ranges.js'
import type { Repository } from '../../git/repository/repository.js'
import { aheadAndBehind } from '../../git/rev-list.js'
import { resolveCommit } from '../../git/revisions.js'
import { choosePaths } from '../../operations/paths.js'
import { baseFor } from '../../operations/reading/comparison-base.js'
import { type DeclaredOwners, declaredOwners } from '../../operations/reading/declared-owners.js'
import { diffOf, narrowed } from '../../operations/reading/diff.js'
import { generatedFiles } from '../../operations/reading/generated-files.js'
import { logOf } from '../../operations/reading/log.js'
import { count, headed, listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import type { FileKind } from '../file-kinds.js'
import { kindOf } from '../file-kinds.js'
import { hiddenByAttribute } from '../hidden-text.js'
import { withNextStep } from '../next-steps.js'
import { pagedDiff } from '../paged-diff.js'
import { ReadPaths } from '../read-schemas.js'
import { optionalFlag, optionalText, RepoPath, text } from '../schemas.js'
import { commitSection, fileSection } from './review-summary.js'

const MOST_COMMITS = 100
/** In characters. A summary that comes alone fits what clients show whole; before patches, only commits are bounded. */
const [SUMMARY_ROOM, FILES_ROOM, COMMITS_ROOM] = [15_000, 10_500, 20_000]
const READING_ORDER: FileKind[] = ['source', 'test', 'docs', 'tooling']
/** Keeps a command line within the system's limit. */
const FILES_PER_DIFF = 200

export const reviewBranch = defineTool({
  name: 'review_branch',
  description: "A branch's own commits and files, whether it merges cleanly, then its patches: source, tests, docs.",
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    branch: text('Any revision'),
    base: optionalText('Default the main branch, or its upstream if newer'),
    paths: ReadPaths,
    summary_only: optionalFlag('No patches'),
    since_revision: optionalText('The tip last reviewed: only what changed since, even after a rebase'),
    unfold: optionalFlag('Also patches of lock and generated files'),
  }),
  async run({ branch, base: givenBase, paths: given = [], summary_only, since_revision, unfold }, context) {
    const { repo, redact } = context
    const tip = await resolveCommit(repo, branch, 'branch')
    const base = givenBase
      ? { name: givenBase, id: await resolveCommit(repo, givenBase, 'base') }
      : await baseFor(repo, branch, 'base')
    const mergeBase = await requireMergeBase(repo, tip, base.id)
    if (since_revision) {
      const before = await resolveCommit(repo, since_revision, 'since_revision')
      await requireMergeBase(repo, before, base.id)
      const paths = await choosePaths(repo, given, [tip, before, mergeBase])
      const changed = await changedSince(context, { base: base.id, before, after: tip, paths }, !summary_only)
      return `Changes to ${branch} since ${since_revision}, against ${base.name}${changed}`
    }
    const { paths = [] } = await narrowed(repo, { revisions: [mergeBase, tip] }, given)
    async function* review(): AsyncGenerator<string> {
      const [{ commits, total }, { ahead, behind }, changes, trial] = await Promise.all([
        logOf(repo, { revisions: [tip, `^${base.id}`], paths }).sample(MOST_COMMITS),
        aheadAndBehind(repo, tip, base.id),
        diffOf(repo, { revisions: [mergeBase, tip], paths }).files(),
        tryMerge(repo, base.id, tip),
      ])
      const folded = await generatedFiles(repo, unfold ? [] : changes.map(({ path }) => path))
      const asBinary = await hiddenByAttribute(repo, changes)
      // The hosts go by the base's file, so that a branch cannot choose its own reviewers.
      const touched = async (): Promise<string[]> => [
        ...new Set(changes.flatMap(({ path, oldPath }) => [path, oldPath])),
      ]
      const declared = await declaredOwners(repo, context.settings.forge, base.id, touched)
      const opening = [
        `Review of ${branch} against ${base.name}: ${ahead} ahead, ${behind} behind, from merge base ${mergeBase}`,
        trial.clean
          ? 'Merges cleanly.'
          : `Conflicts with ${base.name} in: ${listSome(trial.conflicts, summary_only ? 20 : 50)}`,
        ...(declared ? [describeOwners(declared)] : []),
      ]
      const closing = [
        ...fileSection(changes, folded, summary_only ? FILES_ROOM : Infinity),
        ...(asBinary
          ? [`\n${withNextStep(asBinary, 'show-file', ['git_show', 'read_file'].filter(context.has))}`]
          : []),
      ]
      const room = summary_only ? SUMMARY_ROOM - [...opening, ...closing].join('\n').length : COMMITS_ROOM
      const redacted = commits.map((commit) => ({ ...commit, message: redact(commit.message) }))
      const listed = commitSection(redacted, total, room, paths.length > 0 ? ' in these paths' : '')
      const summary = [...opening, ...listed, ...closing].join('\n')
      const unfolded = changes.filter(({ path }) => !folded.has(path))
      if (summary_only || unfolded.length === 0) return yield summary
      yield* headed(`${summary}\n\n`, patchesInOrder(repo, [mergeBase, tip], unfolded))
    }
    return pagedDiff(repo, { revisions: [mergeBase, tip], paths }, review, base)
  },
})

function describeOwners({ file, owners, unowned }: DeclaredOwners): string {
  const named = owners.map(({ owner, files }) => `${owner} (${count(files, 'file')})`)
  const rest = unowned > 0 && named.length > 0 ? `; nobody for ${count(unowned, 'file')}` : ''
  return `Owners by ${file}: ${listSome(named, 20) || 'none for these files'}${rest}.`
}

async function* patchesInOrder(
  repo: Repository,
  revisions: string[],
  changes: CountedChange[],
): AsyncGenerator<string> {
  for (const kind of READING_ORDER) {
    const files = changes.filter(({ path }) => kindOf(path) === kind)
    while (files.length > 0) {
      const paths = files.splice(0, FILES_PER_DIFF).flatMap(({ path, oldPath }) => [...new Set([path, oldPath])])
      yield* diffOf(repo, { revisions, paths }).patch()
    }
  }
}

async function changedSince({ repo, note }: ToolContext, versions: Versions, patches: boolean): Promise<string> {
  const { base, before, after } = versions
  if (before === after) return ': none, it is the same commit.'
  if (before === base || after === base) {
    throw new GatewayError(
      'invalid_value',
      'One of the two tips is the base itself. Pass an earlier base, or leave out since_revision.',
    )
  }
  const [compared, merges] = await Promise.all([
    rangeDiff(repo, versions, patches),
    logOf(repo, { revisions: ['--merges', after, `^${before}`, `^${base}`] }).count(),
  ])
  if (merges > 0) note(`Not compared: ${count(merges, 'new merge commit')}.`)
  if (/^ *-+: +-+ > /m.test(compared)) note('New commits are only named.', 'show-commit')
  return compared
    ? ` (= same, ! changed, < dropped, > new):\n${compared.trimEnd()}`
    : ': neither has commits to compare.'
}
