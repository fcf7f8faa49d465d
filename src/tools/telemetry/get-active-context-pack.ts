import { join } from 'node:path'
import { Type } from 'typebox'
import { entryAt } from '../../files/stamps.js'
import { currentBranch } from '../../git/refs.js'
import { remoteLines } from '../../git/remote-list.js'
import { sequenceUnderWay } from '../../git/repository/in-progress.js'
import { findCommit, headCommit } from '../../git/revisions.js'
import { logOf } from '../../operations/reading/log.js'
import { statusOf } from '../../operations/reading/status.js'
import { unpushedOf } from '../../operations/reading/unpushed.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath } from '../schemas.js'
import { Cuts } from './cuts.js'

const RECENT_COMMITS = 5
const MAX_FILES = 20
const MAX_UNPUSHED = 50

export const getActiveContextPack = defineTool({
  name: 'get_active_context_pack',
  description: 'Where work stands now: branch, last and unpushed commits, changed files, remotes. Call it first.',
  effect: 'read',
  input: Type.Object({ repo_path: OptionalRepoPath }),
  run: (_, context) => contextPack(context),
})

export async function contextPack(context: ToolContext): Promise<object> {
  const { repo } = context
  const [head, upstream] = await Promise.all([headCommit(repo), findCommit(repo, '@{upstream}')])
  const current = await currentBranch(repo)
  const ahead = head ? await unpushedOf(repo, current, head) : undefined
  const [underWay, { entries: modified }, recent, unpushed, remotes] = await Promise.all([
    sequenceUnderWay(repo),
    statusOf(repo, { allowBare: true }),
    head ? logOf(repo, { revisions: [head] }).newest(RECENT_COMMITS) : [],
    ahead?.sample(MAX_UNPUSHED) ?? { commits: [], total: 0 },
    remoteLines(repo),
  ])
  const branch = current ?? ''
  const localOnly =
    head && !upstream && remotes.length > 0 ? await logOf(repo, { revisions: [head, '--not', '--remotes'] }).count() : 0
  const has = (name: string): boolean => entryAt(join(repo.layout.gitDir, name)) !== undefined
  const cuts = new Cuts(context)
  return {
    summary: `On '${branch}' with ${modified.length} modified files, ${unpushed.total} unpushed commits`,
    branch,
    has_upstream: upstream !== undefined,
    ...(localOnly > 0 && { commits_on_no_remote: localOnly }),
    // `git am` uses the same folder as a rebase, and marks it.
    state: {
      in_merge: has('MERGE_HEAD'),
      in_rebase: has('rebase-merge') || (has('rebase-apply') && !has('rebase-apply/applying')),
      ...((underWay === 'cherry-pick' || underWay === 'revert') && { under_way: underWay }),
    },
    recent_commits: recent.map(({ shortId, subject, age }) => `${shortId} ${subject} (${age})`),
    modified_files: cuts.first('modified_files', modified, MAX_FILES).map(({ path }) => path),
    unpushed_commits: cuts
      .first('unpushed_commits', unpushed.commits, MAX_UNPUSHED, unpushed.total)
      .map(({ shortId, subject }) => `${shortId} ${subject}`),
    remotes,
    ...cuts.flag,
  }
}
