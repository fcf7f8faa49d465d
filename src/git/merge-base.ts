import type { Repository } from './repository/repository.js'

/** Undefined when two commits share no history. */
export async function mergeBase(repo: Repository, one: string, other: string): Promise<string | undefined> {
  return (await repo.text('merge-base', [one, other], { okCodes: [1] })).trim() || undefined
}

/** A commit that all of these have; undefined when there is none. */
export async function commonAncestor(repo: Repository, ids: string[]): Promise<string | undefined> {
  return (await repo.text('merge-base', ['--octopus', ...ids], { okCodes: [1] })).trim() || undefined
}

/** The newest commit below `head` that a ref's reflog shows as a former tip. */
export async function forkPoint(repo: Repository, ref: string, head: string): Promise<string | undefined> {
  return (await repo.text('merge-base', ['--fork-point', ref, head], { okCodes: [1] })).trim() || undefined
}
