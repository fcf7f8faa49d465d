import { join } from 'node:path'
import { entryAt, readIfFile } from '../../files/stamps.js'
import type { Repository } from '../repository/repository.js'

const OBJECT_ID = /^([0-9a-f]{40}|[0-9a-f]{64})\n$/
// No part starts with a dot, which rules out both `..` and the placeholder of a reftable repository.
const BRANCH = /^ref: (refs\/heads(?:\/\w[\w.+-]*)+)\n$/

/** Whether refs are files, as they are everywhere but with reftable. */
export function keepsRefsInFiles({ config }: Repository): boolean {
  return (config.get('extensions.refstorage') ?? 'files') === 'files'
}

/**
 * HEAD, where two plain files settle it, which saves most calls a question to git. A packed or unborn branch has no
 * `commit`. Undefined in any other case: a link, a symbolic branch, an unusual name, or reftable.
 */
export function readHeadFiles({ layout }: Repository): { ref?: string | undefined; commit?: string } | undefined {
  try {
    if (entryAt(join(layout.gitDir, 'HEAD'))?.isSymbolicLink()) return undefined
    const head = readIfFile(join(layout.gitDir, 'HEAD')) ?? ''
    const ref = BRANCH.exec(head)?.[1]
    if (ref && !entryAt(join(layout.commonDir, ref))) return { ref }
    const commit = OBJECT_ID.exec(ref ? (readIfFile(join(layout.commonDir, ref)) ?? '') : head)?.[1]
    return commit ? { ref, commit } : undefined
  } catch {
    // Git packed or removed it just now.
    return undefined
  }
}

/** The id in the file of a branch, by its full name. Undefined says nothing: only git knows about packed ones. */
export function readLooseBranch({ layout }: Repository, ref: string): string | undefined {
  try {
    return BRANCH.test(`ref: ${ref}\n`) ? OBJECT_ID.exec(readIfFile(join(layout.commonDir, ref)) ?? '')?.[1] : undefined
  } catch {
    return undefined
  }
}
