import type { BranchFilter } from './branch.js'
import { withCommitGraph } from './caches/commit-graph.js'
import { recordFormat } from './process/records.js'
import type { Repository } from './repository/repository.js'

const BRANCH = recordFormat(
  {
    ref: '%(refname)',
    id: '%(objectname)',
    symref: '%(symref)',
    author: '%(authorname)',
    subject: '%(contents:subject)',
    /** The tip's committer date: `2026-08-14 09:30:00 +0200`, Unix seconds and `3 days ago`. */
    date: '%(committerdate:iso)',
    time: '%(committerdate:unix)',
    age: '%(committerdate:relative)',
    /** `[ahead 1]`, `[gone]`, or empty. */
    tracking: '%(upstream:track)',
  },
  '%00',
)

export type BranchActivity = ReturnType<typeof BRANCH.parse>[number]

/** The refs under a prefix, the most recently committed to first. */
export async function listBranchActivity(
  repo: Repository,
  prefix: 'refs/heads/' | 'refs/remotes/',
  { contains, notContains }: Omit<BranchFilter, 'type'> = {},
): Promise<BranchActivity[]> {
  const filter = [
    ...(contains ? [`--contains=${contains}`] : []),
    ...(notContains ? [`--no-contains=${notContains}`] : []),
  ]
  const args = [`--format=${BRANCH.format}`, '--sort=-committerdate', ...filter, prefix]
  return BRANCH.parse(await repo.text('for-each-ref', args, filter.length > 0 ? withCommitGraph(repo) : {}))
}
