import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { streamBranchList } from '../../git/branch.js'
import { resolveCommit } from '../../git/revisions.js'
import type { BranchFacts } from '../../operations/reading/branch-survey.js'
import { surveyBranches } from '../../operations/reading/branch-survey.js'
import { hangingIndent, headed } from '../../output/text.js'
import type { Caller } from '../context.js'
import { defineTool } from '../define.js'
import { ownerText } from '../listings.js'
import { optionalFlag, optionalText, RepoPath } from '../schemas.js'

const MOST_DETAILED = 200

export const gitBranch = defineTool({
  name: 'git_branch',
  description: 'List branches; * marks the current one.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    branch_type: optionalText('local (default), remote or all'),
    contains: optionalText('Only branches that contain this commit'),
    not_contains: optionalText('Only branches that lack this commit'),
    details: optionalFlag('Last commit, ahead and behind, unpushed, owner, and if merged (squash and rebase too)'),
  }),
  async run({ branch_type: type = 'local', contains, not_contains, details }, { repo, caller, note }) {
    if (type !== 'local' && type !== 'remote' && type !== 'all') {
      throw new GatewayError('invalid_value', `Invalid branch type: ${type}. Use local, remote or all.`)
    }
    const filter = {
      contains: contains && (await resolveCommit(repo, contains, 'contains value')),
      notContains: not_contains && (await resolveCommit(repo, not_contains, 'not_contains value')),
    }
    if (!details) return headed('', streamBranchList(repo, { type, ...filter }))
    const { base, branches, total } = await surveyBranches(repo, { type, ...filter }, MOST_DETAILED)
    if (total > branches.length)
      note(`Showing ${branches.length} of ${total} branches. Without details, all are listed.`)
    if (repo.layout.shallow)
      note('This is a shallow clone: counts stop at its cut, and a branch merged before it looks unmerged.')
    const against = base ? `compared with ${base.name}` : 'with no default branch to compare with'
    const heading = `${total} ${total === 1 ? 'branch' : 'branches'}, ${against}:`
    return [heading, ...branches.map((branch) => branchEntry(branch, caller))].join('\n')
  },
})

function branchEntry({ name, tip, isCurrent, distance, merged, unpushed, owner }: BranchFacts, caller: Caller): string {
  const facts = [
    merged && (merged === 'merge' ? 'merged' : `merged by ${merged}`),
    distance && `${distance.ahead} ahead, ${distance.behind} behind`,
    unpushed !== undefined && `${unpushed} unpushed`,
    tip.tracking === '[gone]' && 'upstream gone',
    tip.ref.startsWith('refs/heads/') && ownerText(owner, caller),
  ].filter(Boolean)
  const last = hangingIndent(`${tip.id.slice(0, 10)} ${tip.date.slice(0, 10)} ${tip.subject} (${tip.author})`)
  return `${isCurrent ? '*' : ' '} ${name}${facts.length > 0 ? `: ${facts.join('; ')}` : ''}\n    ${last}`
}
