import { Type } from 'typebox'
import { upstreamOf } from '../../git/branch.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { longStatusOf, noteUnderWay, statusOf } from '../../operations/reading/status.js'
import type { WorktreeFacts } from '../../operations/worktrees/worktree-survey.js'
import { surveyWorktrees } from '../../operations/worktrees/worktree-survey.js'
import { count, headed, oneLine } from '../../output/text.js'
import type { Caller } from '../context.js'
import { defineTool } from '../define.js'
import { ownerText, statusLine } from '../listings.js'
import { optionalFlag, RepoPath } from '../schemas.js'

export const gitStatus = defineTool({
  name: 'git_status',
  description: 'Show the branch and the staged, unstaged and untracked files.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    short: optionalFlag('One line a file'),
    all_worktrees: optionalFlag("Also each worktree's branch, owner, changes and unpushed commits"),
  }),
  async run({ short, all_worktrees }, { repo, caller, lacksShell }) {
    const worktrees = all_worktrees ? (await surveyWorktrees(repo)).map((facts) => worktreeEntry(facts, caller)) : []
    const listing = `${count(worktrees.length, 'worktree')}:\n${worktrees.join('\n')}`
    if (all_worktrees && !repo.layout.workTree) return listing
    const own = short ? await shortStatus(repo) : headed('Repository status:\n', await longStatusOf(repo, !lacksShell))
    return (async function* () {
      yield* typeof own === 'string' ? [own] : own
      if (all_worktrees) yield `\n\n${listing}`
    })()
  },
})

const MOST_FILES_A_WORKTREE = 20

async function shortStatus(repo: Repository): Promise<string> {
  const { branch, head, entries } = await statusOf(repo, { presented: () => true })
  const upstream = branch === undefined ? undefined : await upstreamOf(repo, branch)
  const isGone = upstream && !(await findCommit(repo, '@{upstream}'))
  const distance = isGone ? 'which is gone' : `${upstream?.ahead} ahead, ${upstream?.behind} behind`
  const place = branch === undefined ? `Detached at ${head}` : `On ${branch}`
  await noteUnderWay(repo)
  const heading = upstream ? `${place}, following ${upstream.name}, ${distance}` : place
  return [heading, ...(entries.length > 0 ? entries.map(statusLine) : ['No changes.'])].join('\n')
}

function worktreeEntry({ path, branch, owner, state }: WorktreeFacts, caller: Caller): string {
  const heading = `${oneLine(path)} [${branch ?? 'detached'}]: ${ownerText(owner, caller)}`
  if (!state) return `${heading}; not read, since it is gone or outside what you may use`
  const { changes, unpushed, underWay } = state
  const facts = [
    heading,
    count(changes.length, 'changed file'),
    ...(unpushed === undefined ? [] : [count(unpushed, 'unpushed commit')]),
    ...(underWay ? [`a ${underWay} is under way`] : []),
  ]
  const rest = changes.length - MOST_FILES_A_WORKTREE
  const files = [...changes.slice(0, MOST_FILES_A_WORKTREE).map(statusLine), ...(rest > 0 ? [`and ${rest} more`] : [])]
  return [facts.join('; '), ...files].join('\n  ')
}
