import { withCommitGraph } from './caches/commit-graph.js'
import { recordFormat } from './process/records.js'
import { branchRef, listRefs, shortName } from './refs.js'
import type { Repository } from './repository/repository.js'

const UPSTREAM = recordFormat({ ref: '%(refname)', upstream: '%(upstream)', track: '%(upstream:track)' }, '%00')

export interface BranchFilter {
  type: 'local' | 'remote' | 'all'
  contains?: string | undefined
  notContains?: string | undefined
}

export function streamBranchList(
  repo: Repository,
  { type, contains, notContains }: BranchFilter,
): AsyncGenerator<string> {
  const args = [
    '--list',
    ...{ local: [], remote: ['--remotes'], all: ['--all'] }[type],
    ...(contains ? [`--contains=${contains}`] : []),
    ...(notContains ? [`--no-contains=${notContains}`] : []),
  ]
  return repo.stream('branch', args, contains || notContains ? withCommitGraph(repo) : {})
}

/** The remote and the remote's ref that a branch follows. */
export function configuredUpstream(repo: Repository, branch: string): { remote: string; ref: string } | undefined {
  const remote = repo.config.get(`branch.${branch}.remote`)
  const ref = repo.config.get(`branch.${branch}.merge`)
  return remote && ref ? { remote, ref } : undefined
}

/** The remote-tracking refs for a branch name, one for each remote that has it. */
export async function remoteBranchesNamed(repo: Repository, name: string): Promise<{ name: string; id: string }[]> {
  return listRefs(
    repo,
    repo.config.subsections('remote').map((remote) => `refs/remotes/${remote}/${name}`),
  )
}

export async function replaceBranchConfig(
  repo: Repository,
  branch: string,
  entries: [string, string][],
  exists: boolean,
): Promise<void> {
  if (exists) await repo.run('config', ['--local', '--remove-section', `branch.${branch}`])
  for (const [key, value] of entries) await repo.run('config', ['--local', '--add', '--', key, value])
}

/** The short name of a branch's upstream, and the commits that each has and the other lacks. */
export async function upstreamOf(
  repo: Repository,
  branch: string,
): Promise<{ name: string; ahead: number; behind: number } | undefined> {
  const rows = UPSTREAM.parse(await repo.text('for-each-ref', [`--format=${UPSTREAM.format}`, branchRef(branch)]))
  const { upstream, track = '' } = rows.find(({ ref }) => ref === branchRef(branch)) ?? {}
  const counted = (side: string): number => Number(new RegExp(`${side} (\\d+)`).exec(track)?.[1] ?? 0)
  return upstream ? { name: shortName(upstream), ahead: counted('ahead'), behind: counted('behind') } : undefined
}

/** The remote whose tracking ref this is. A remote's own name can hold a slash. */
export function remoteOfTrackingRef(repo: Repository, ref: string): string | undefined {
  return repo.config
    .subsections('remote')
    .sort((one, other) => other.length - one.length)
    .find((remote) => ref.startsWith(`refs/remotes/${remote}/`))
}
