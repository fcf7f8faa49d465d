import { GatewayError } from '../../errors.js'
import { copyCommit, requireMessage } from '../../git/commit.js'
import type { Commit } from '../../git/log.js'
import type { Repository } from '../../git/repository/repository.js'
import { resolveCommit } from '../../git/revisions.js'
import { listSome } from '../../output/text.js'
import { withCredits } from './co-authors.js'

export interface RebaseStep {
  commit: string
  action: 'pick' | 'reword' | 'squash' | 'fixup' | 'drop'
  message?: string | undefined
}

interface Group {
  first: Commit
  folded: Commit[]
  message: string
}

/** Checks that the steps name each own commit once, and gathers them into the commits that are to result. */
export async function groupSteps(repo: Repository, own: Commit[], steps: RebaseStep[]): Promise<Group[]> {
  const refuse = (problem: string): GatewayError =>
    new GatewayError(
      'invalid_value',
      `${problem}. The steps must name each of the branch's own commits once. Oldest first, they are: ${
        listSome(
          own.map(({ shortId, subject }) => `${shortId} (${subject})`),
          50,
        ) || 'none'
      }.`,
    )
  const left = new Map(own.map((commit) => [commit.id, commit]))
  const groups: Group[] = []
  for (const { commit: name, action, message } of steps) {
    const commit = left.get(await resolveCommit(repo, name, 'commit'))
    if (!commit) throw refuse(`'${name}' is named twice, or is not one of them`)
    left.delete(commit.id)
    if (message !== undefined) requireMessage(message)
    if (action === 'reword' ? message === undefined : message !== undefined && (action === 'pick' || action === 'drop'))
      throw new GatewayError(
        'invalid_value',
        `The step for '${name}': reword needs a message, and pick and drop take none.`,
      )
    if (action === 'drop') continue
    const last = groups.at(-1)
    if (action === 'pick' || action === 'reword')
      groups.push({ first: commit, folded: [], message: message ?? commit.message })
    else if (!last) throw new GatewayError('invalid_value', `Cannot ${action} '${name}': no commit is kept before it.`)
    else {
      last.folded.push(commit)
      last.message = message ?? (action === 'squash' ? `${last.message.trimEnd()}\n\n${commit.message}` : last.message)
    }
  }
  if (left.size > 0) throw refuse(`No step names ${listSome([...left.values()].map(({ shortId }) => shortId))}`)
  return groups.map((group) => ({
    ...group,
    message: withCredits(group.message, group.folded, group.first.authorEmail),
  }))
}

/** The list for `git rebase`. A commit that gets a new message is copied with it first, so no step needs an editor. */
export async function todoFor(repo: Repository, groups: Group[]): Promise<string> {
  const lines: string[] = []
  for (const { first, folded, message } of groups) {
    lines.push(
      `pick ${message === first.message ? first.id : await copyCommit(repo, first, { message })}`,
      ...folded.map(({ id }) => `fixup ${id}`),
    )
  }
  return `${lines.join('\n') || 'noop'}\n`
}
