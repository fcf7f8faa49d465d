import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { requireMessage } from '../../git/commit.js'
import { listCommits } from '../../git/log.js'
import { findBranch } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit, resolveCommit } from '../../git/revisions.js'
import { withCredits } from '../../operations/committing/co-authors.js'
import { planMerge } from '../../operations/committing/integrate.js'
import { logOf } from '../../operations/reading/log.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalText, RepoPath, text } from '../schemas.js'
import { describeEnd } from './outcome.js'

const MOST_LISTED = 50

export const gitMerge = defineTool({
  name: 'git_merge',
  description: 'Merge any revision into the current branch, stopping at a conflict.',
  related: { merge: "To land a session's own branch use merge." },
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    revision: text('Branch, tag or commit'),
    message: optionalText('For the new commit'),
    no_ff: optionalFlag('Never fast-forward'),
    squash: optionalFlag('Make one plain commit'),
  }),
  async run({ revision, message, no_ff, squash }, { repo }) {
    if (no_ff && squash) throw new GatewayError('invalid_value', 'Pass no_ff or squash, not both.')
    const commit = await resolveCommit(repo, revision)
    const named = `${(await findBranch(repo, revision)) ? 'branch ' : ''}'${revision}'`
    const text = message ?? (squash ? await squashMessage(repo, named, commit) : `Merge ${named}`)
    requireMessage(text)
    const how = squash ? 'squash' : no_ff ? 'commit' : 'shortest'
    const plan = await planMerge(repo, {
      commit,
      message: squash && (await headCommit(repo)) ? await credited(repo, text, commit) : text,
      how,
      stopsAtConflict: true,
    })
    return worded(plan, ({ head }) => (head ? describeEnd(repo, { sequence: 'merge', head }) : 'Already up to date.'))
  },
})

async function credited(repo: Repository, message: string, commit: string): Promise<string> {
  const revisions = ['--no-merges', '--reverse', commit, `^${await resolveCommit(repo, 'HEAD')}`]
  return withCredits(message, await listCommits(repo, { revisions }), repo.identity?.email)
}

async function squashMessage(repo: Repository, named: string, commit: string): Promise<string> {
  const { commits, total } = await logOf(repo, { revisions: [commit, `^${await resolveCommit(repo, 'HEAD')}`] }).sample(
    MOST_LISTED,
  )
  const more = total > commits.length ? [`- ${total - commits.length} earlier commits`] : []
  return [`Squash ${named}`, '', ...more, ...commits.reverse().map(({ subject }) => `- ${subject}`)].join('\n')
}
