import { GatewayError } from '../errors.js'
import { findBranch, listRefs, requireRefName } from './refs.js'
import type { Repository } from './repository.js'

export interface BranchFilter {
  type: 'local' | 'remote' | 'all'
  contains?: string | undefined
  notContains?: string | undefined
}

export function streamBranchList(
  repo: Repository,
  { type, contains, notContains }: BranchFilter,
): AsyncGenerator<string> {
  return repo.stream('branch', [
    '--list',
    ...{ local: [], remote: ['--remotes'], all: ['--all'] }[type],
    ...(contains ? [`--contains=${contains}`] : []),
    ...(notContains ? [`--no-contains=${notContains}`] : []),
  ])
}

export async function requireNewBranch(repo: Repository, name: string): Promise<void> {
  requireRefName('branch name', name)
  if (await findBranch(repo, name)) throw new GatewayError('wrong_state', `branch already exists: ${name}`)
}

export async function createBranch(repo: Repository, name: string, commit: string): Promise<void> {
  await repo.run('branch', ['--no-track', '--', name, commit])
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
