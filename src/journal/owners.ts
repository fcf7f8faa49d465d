import { join } from 'node:path'
import { type Static, Type } from 'typebox'
import { readIfFile } from '../files/stamps.js'
import type { Repository } from '../git/repository/repository.js'
import { WORKTREES_FOLDER } from '../git/repository/scope.js'
import { checkerOf, journalPath, readDocument, writeDocument } from './storage.js'

/** An actor as the disk knows it. The session's id is a credential, so only its digest is kept. */
export const Signature = Type.Object({
  principal: Type.String(),
  session: Type.Optional(Type.String()),
  exclusive: Type.Optional(Type.Boolean()),
})
export type Signature = Static<typeof Signature>

export const Owner = Type.Object({
  ...Signature.properties,
  since: Type.String(),
  /** Given up, which unlike never owned lets any session merge or delete it. */
  released: Type.Optional(Type.Literal(true)),
  /** The worktree in which a branch or a stash was made. */
  worktree: Type.Optional(Type.String()),
})
export type Owner = Static<typeof Owner>

export type OwnerKey = `${'worktree' | 'branch' | 'stash' | 'pushed'}/${string}`

type OwnerChange = { kind: 'owner'; name: string; before: Owner | null; after: Owner | null }

const OwnersDocument = Type.Object({
  owners: Type.Record(Type.String(), Owner),
  /** What was taken over from `.sessions.json` and from the operation log, so that each is read once. */
  imported: Type.Array(Type.String()),
})

const VERSION = 2
const check = checkerOf(OwnersDocument)
// Version 1 has no owners of pushed branches.
const READERS = { 1: check, [VERSION]: check }

/** The change that gives a thing this owner, or with null none. */
export function ownerChange(repo: Repository, name: OwnerKey, after: Owner | null): OwnerChange {
  return { kind: 'owner', name, before: readOwners(repo).get(name) ?? null, after }
}

/** The lock of the shared state must be held. */
export function updateOwners(repo: Repository, changes: OwnerChange[], importedFrom?: string): void {
  const { owners, imported } = load(repo)
  if (importedFrom) imported.push(importedFrom)
  const updated = Object.fromEntries(changes.map(({ name, after }) => [name, after ?? undefined]))
  writeDocument(journalPath(repo, 'owners.json'), VERSION, { owners: { ...owners, ...updated }, imported })
}

export function hasImported(repo: Repository, source: string): boolean {
  return load(repo).imported.includes(source)
}

export function readOwners(repo: Repository): Map<string, Owner> {
  return new Map(Object.entries(load(repo).owners))
}

function load(repo: Repository): Static<typeof OwnersDocument> {
  const { owners, imported } = readDocument(journalPath(repo, 'owners.json'), READERS) ?? { owners: {}, imported: [] }
  for (const { worktree_name: worktree, branch, created_at } of legacyRecords(repo)) {
    const mark = JSON.stringify([worktree, branch, created_at])
    if (imported.includes(mark)) continue
    imported.push(mark)
    const released: Owner = { principal: '', since: new Date(0).toISOString(), released: true }
    owners[`worktree/${worktree}`] ??= released
    owners[`branch/${branch}`] ??= { ...released, worktree }
  }
  return { owners, imported }
}

export const legacyRecordsPath = (repo: Repository): string => join(repo.root, WORKTREES_FOLDER, '.sessions.json')

/** git-workflow-mcp's records. An unreadable file releases nothing. */
function legacyRecords(repo: Repository): { worktree_name: string; branch: string; created_at: unknown }[] {
  try {
    const records = JSON.parse(readIfFile(legacyRecordsPath(repo))?.trim() ?? '[]')
    return [...records].filter(
      (record) => typeof record?.worktree_name === 'string' && typeof record.branch === 'string',
    )
  } catch {
    return []
  }
}
