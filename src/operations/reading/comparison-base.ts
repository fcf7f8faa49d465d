import { GatewayError } from '../../errors.js'
import { upstreamOf } from '../../git/branch.js'
import { currentBranch, shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { findCommit } from '../../git/revisions.js'
import { defaultBranchOf } from '../remotes/defaults.js'

export interface Base {
  name: string
  id: string
}

/**
 * The default branch, to measure others against. After a fetch the local one lags, and what came in since would pass
 * for a branch's own work, so then it is its upstream.
 */
export async function freshestDefault(repo: Repository): Promise<Base | undefined> {
  const branch = await defaultBranchOf(repo)
  if (!branch) return undefined
  const upstream = await upstreamOf(repo, branch.name)
  return upstream && upstream.behind > 0 && upstream.ahead === 0
    ? upstreamBase(repo, branch.name)
    : baseAt(repo, branch.name, branch.ref)
}

/** What to compare a revision with when the caller, whose `argument` it would be, has not said. Never itself. */
export async function baseFor(repo: Repository, revision: string, argument: string): Promise<Base> {
  const name = /^(HEAD|@)$/.test(revision) ? await currentBranch(repo) : shortName(revision)
  const base = await freshestDefault(repo)
  if (!base) throw new GatewayError('not_found', `Nothing tells which is the default branch here. Pass ${argument}.`)
  const other = base.name === name ? await upstreamBase(repo, name) : base
  if (other) return other
  throw new GatewayError(
    'invalid_value',
    `'${name}' is the default branch itself. Pass ${argument} to compare it with.`,
  )
}

async function upstreamBase(repo: Repository, branch: string): Promise<Base | undefined> {
  const upstream = await upstreamOf(repo, branch)
  return upstream && baseAt(repo, upstream.name, `${branch}@{upstream}`)
}

async function baseAt(repo: Repository, name: string, revision: string): Promise<Base | undefined> {
  const id = await findCommit(repo, revision)
  return id ? { name, id } : undefined
}
