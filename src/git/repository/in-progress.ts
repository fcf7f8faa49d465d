import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt, readIfFile } from '../../files/stamps.js'
import { findObject } from '../caches/resolver.js'
import { headRef } from '../refs.js'
import type { Repository } from './repository.js'

export type Sequence = 'merge' | 'rebase' | 'cherry-pick' | 'revert'

export function readStateFile(repo: Repository, name: string): string | undefined {
  return readIfFile(join(repo.layout.gitDir, name))?.trim()
}

/** What git has begun in this worktree and not finished. */
export async function sequenceUnderWay(repo: Repository): Promise<Sequence | undefined> {
  const has = (name: string): boolean => entryAt(join(repo.layout.gitDir, name)) !== undefined
  if (has('rebase-merge') || has('rebase-apply')) return 'rebase'
  if (has('MERGE_HEAD')) return 'merge'
  if (await findObject(repo, 'CHERRY_PICK_HEAD')) return 'cherry-pick'
  if (await findObject(repo, 'REVERT_HEAD')) return 'revert'
  if (!has('sequencer')) return undefined
  return readStateFile(repo, 'sequencer/todo')?.startsWith('revert') ? 'revert' : 'cherry-pick'
}

export async function requireNothingUnderWay(repo: Repository): Promise<void> {
  const sequence = await sequenceUnderWay(repo)
  if (sequence) throw new GatewayError('wrong_state', `A ${sequence} is under way here. Finish it first.`, 'go-on')
}

/** The checked-out branch or, since a rebase detaches HEAD, the one being rebased. */
export async function workingBranch(repo: Repository): Promise<string | undefined> {
  const rebased = readStateFile(repo, 'rebase-merge/head-name') ?? readStateFile(repo, 'rebase-apply/head-name')
  return (await headRef(repo)) ?? (rebased?.startsWith('refs/heads/') ? rebased : undefined)
}
