import { LRUCache } from 'lru-cache'
import { listingStamp } from '../../files/stamps.js'
import { splitLines } from '../process/records.js'
import { promisorRemotes } from '../repository/partial-clone.js'
import type { Repository } from '../repository/repository.js'
import { askShared } from './shared-reader.js'

export interface GitObject {
  id: string
  type: string
  size: number
}

const foundById = new LRUCache<string, GitObject>({ max: 1000 })

/** Names that resolve in bounded time and cannot make git exit. Others get a process that can be cancelled. */
const PLAIN_NAME = /^[\w./+-]+([~^]\d{0,3}){0,4}(\^\{(commit|tree)\})?$/

/** Git exits at a path that starts with `./` or `../` where it has no working tree. */
const PLAIN_PATH = /^(?!\.\.?\/)[\w./+@ -]+$/
const FOUND = /^([0-9a-f]{40,64}) (\w+) (\d+)\n?$/
/** More would keep other calls waiting for the shared process. */
export const MOST_AT_ONCE = 64
const SMALL_BLOB_BYTES = 128 * 1024

/** The object that a revision names, or undefined. */
export async function findObject(repo: Repository, name: string): Promise<GitObject | undefined> {
  const stamp = storeStamp(repo, name)
  if (stamp === undefined) return lookUp(repo, name)
  const object = foundById.get(stamp) ?? (await lookUp(repo, name))
  if (object) foundById.set(stamp, object)
  return object
}

export function isWholeId({ layout }: Repository, name: string): boolean {
  return name.length === (layout.objectFormat === 'sha1' ? 40 : 64) && /^[0-9a-f]+$/.test(name)
}

/** Those of these ids that git has. */
export async function existingObjects(repo: Repository, ids: string[]): Promise<Set<string>> {
  if (ids.length <= MOST_AT_ONCE && ids.every((id) => isWholeId(repo, id))) {
    const replies = await Promise.all(ids.map((id) => askShared(repo, 'info', id)))
    if (replies.every((reply) => FOUND.test(reply?.line ?? ''))) return new Set(ids)
  }
  const text = await repo.text('cat-file', ['--batch-check=%(objectname)'], { input: `${ids.join('\n')}\n` })
  return new Set(text.match(/^[0-9a-f]+$/gm))
}

/** The size of each; NaN for one that git lacks. */
export async function objectSizes(repo: Repository, ids: string[]): Promise<number[]> {
  if (ids.length <= (repo.hasQuarantine ? 0 : MOST_AT_ONCE))
    return Promise.all(ids.map(async (id) => Number((await lookUp(repo, id))?.size)))
  const text = await repo.text('cat-file', ['--batch-check=%(objectsize)'], { input: `${ids.join('\n')}\n` })
  return splitLines(text).map(Number)
}

/** The id that a tree has at each path, or null. Undefined when the shared process cannot tell that for all. */
export async function idsInTree(
  repo: Repository,
  tree: string,
  paths: string[],
): Promise<(string | null)[] | undefined> {
  if (paths.length > MOST_AT_ONCE || !paths.every((path) => PLAIN_PATH.test(path))) return undefined
  // In a partial clone, "missing" can be about the content.
  if (promisorRemotes(repo.config).length > 0) return undefined
  const replies = await Promise.all(paths.map((path) => askShared(repo, 'info', `${tree}:${path}`)))
  return replies.includes(undefined) ? undefined : replies.map((reply) => FOUND.exec(reply?.line ?? '')?.[1] ?? null)
}

/** A blob's bytes, one character for each. Undefined when it is too large for the shared process, or not there. */
export async function readSmallBlob(repo: Repository, id: string, types = ['blob']): Promise<string | undefined> {
  const [, , type, size] = FOUND.exec((await askShared(repo, 'info', id))?.line ?? '') ?? []
  if (!types.includes(type ?? '') || Number(size) > SMALL_BLOB_BYTES) return undefined
  return (await askShared(repo, 'contents', id))?.content
}

/** For a whole object id: a key that changes when the object could have been pruned. */
function storeStamp(repo: Repository, name: string): string | undefined {
  const { layout } = repo
  if (!isWholeId(repo, name) || layout.alternates.length > 0 || repo.hasQuarantine) return undefined
  const stamps = ['pack', name.slice(0, 2)].map((folder) => listingStamp(`${layout.commonDir}/objects/${folder}`))
  return stamps.includes(undefined) ? undefined : [layout.serial, name, ...stamps].join()
}

async function lookUp(repo: Repository, name: string): Promise<GitObject | undefined> {
  const answer = PLAIN_NAME.test(name) ? (await askShared(repo, 'info', name))?.line : undefined
  // The shared process never fetches what a partial clone lacks.
  const mayBeFetched = repo.lazyFetch && isWholeId(repo, name) && answer?.endsWith(' missing')
  const line = answer === undefined || mayBeFetched ? await askOnce(repo, name) : answer
  const [, id, type, size] = FOUND.exec(line) ?? []
  return id && type ? { id, type, size: Number(size) } : undefined
}

function askOnce(repo: Repository, name: string): Promise<string> {
  // Git dies on some names that do not resolve, such as `HEAD@{999}`.
  return repo.text('cat-file', ['--batch-check', '-z'], { input: `${name}\0`, okCodes: [128] })
}
