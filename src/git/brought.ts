import { GITLINK_MODE } from './diff.js'
import { splitLines, splitStream } from './process/records.js'
import type { Repository } from './repository/repository.js'

/** What some tips reach and others do not. */
export interface Beyond {
  /** The parents of each commit, newest first. */
  commits: Map<string, string[]>
  /** Its trees, blobs and tags. It may list one that the others reach only far back. */
  objects: Set<string>
}

/** A path at which a commit differs from every parent. */
export interface Touch {
  path: string
  /** Zeros stand for a deletion. */
  mode: string
  id: string
  /** The blobs that the parents have there. */
  earlier: string[]
}

const TREE_MODE = '040000'

export const isNothing = (id: string): boolean => !/[^0]/.test(id)
export const isBlobMode = (mode: string): boolean => !isNothing(mode) && mode !== GITLINK_MODE && mode !== TREE_MODE
export const isTreeMode = (mode: string): boolean => mode === TREE_MODE

/** Fails when anything that the tips need is missing. All of `known` must exist. */
export async function listBeyond(repo: Repository, tips: string[], known: string[]): Promise<Beyond> {
  const beyond: Beyond = { commits: new Map(), objects: new Set() }
  if (tips.length === 0) return beyond
  const input = [...tips, ...known.map((id) => `^${id}`), ''].join('\n')
  // The time tells a commit's line from another object's.
  const flags = ['--objects', '--no-object-names', '--timestamp', '--parents', '--stdin']
  for await (const lines of splitStream(repo.stream('rev-list', flags, { input }), '\n')) {
    for (const [first = '', commit, ...parents] of lines.map((line) => line.split(' '))) {
      if (commit) beyond.commits.set(commit, parents)
      else beyond.objects.add(first)
    }
  }
  return beyond
}

/** Those of these ids that are here. A partial clone fetches none for it. */
export async function presentAmong(repo: Repository, ids: string[]): Promise<Map<string, string>> {
  if (ids.length === 0) return new Map()
  const input = `${[...new Set(ids)].join('\n')}\n`
  const text = await repo.text('cat-file', ['--batch-check=%(objectname) %(objecttype)'], { input, isShared: true })
  const lines = splitLines(text).filter((line) => !line.endsWith(' missing'))
  return new Map(lines.map((line) => line.split(' ') as [id: string, type: string]))
}

/** What each commit changes by itself, folders included: a folder can be empty, and its name is sent too. */
export async function touchesOf(repo: Repository, commits: string[]): Promise<Map<string, Touch[]>> {
  const touches = new Map<string, Touch[]>(commits.map((id) => [id, []]))
  if (commits.length === 0) return touches
  const flags = ['--stdin', '--root', '-r', '-t', '-c', '-z', '--raw', '--no-abbrev', '--no-renames']
  const output = repo.stream('diff-tree', flags, { input: `${commits.join('\n')}\n` })
  let own: Touch[] | undefined
  let entry: string | undefined
  for await (const fields of splitStream(output, '\0')) {
    for (const field of fields) {
      if (entry !== undefined) own?.push(readTouch(entry, field))
      else if (!field.startsWith(':')) own = touches.get(field.trim())
      entry = entry === undefined && field.startsWith(':') ? field : undefined
    }
  }
  return touches
}

/** An entry has a colon for each parent, then the modes and then the ids, with the commit's own last. */
function readTouch(entry: string, path: string): Touch {
  const parents = entry.lastIndexOf(':') + 1
  const words = entry.slice(parents).split(' ')
  const [modes, ids] = [words.slice(0, parents + 1), words.slice(parents + 1, 2 * parents + 2)]
  const earlier = ids.slice(0, parents).filter((_, at) => isBlobMode(modes[at] ?? ''))
  return { path, mode: modes[parents] ?? '', id: ids[parents] ?? '', earlier }
}

/** Those of these objects that no tip reaches. */
export async function unreachedAmong(repo: Repository, ids: string[], tips: string[]): Promise<string[]> {
  const types = await presentAmong(repo, ids)
  const unreached = new Set(types.keys())
  const walk = (flags: string[], revisions: string[]): AsyncGenerator<string[]> =>
    splitStream(repo.stream('rev-list', [...flags, '--stdin'], { input: `${revisions.join('\n')}\n` }), '\n')
  const needsObjects = (): boolean => [...unreached].some((id) => types.get(id) !== 'commit')
  const withObjects = ['--objects', '--no-object-names', '--use-bitmap-index']
  if (unreached.size > 0) {
    const listed = new Set<string>()
    for await (const lines of walk(needsObjects() ? withObjects : [], [...unreached, ...tips.map((id) => `^${id}`)]))
      for (const id of lines) if (unreached.has(id)) listed.add(id)
    for (const id of unreached) if (!listed.has(id)) unreached.delete(id)
  }
  // Without a bitmap, git has looked for files only in the newest trees.
  for await (const lines of needsObjects() && tips.length > 0 ? walk(withObjects, tips) : []) {
    for (const id of lines) unreached.delete(id)
    if (!needsObjects()) break
  }
  return ids.filter((id) => !types.has(id) || unreached.has(id))
}
