import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { namesIn } from '../../files/disk.js'
import { entryAt } from '../../files/stamps.js'
import type { Repository } from '../../git/repository/repository.js'
import { findRepositories, repositoryNamed } from '../../operations/reading/repositories.js'
import type { ToolContext } from '../../tools/context.js'
import { optionalCount, optionalText } from '../../tools/schemas.js'
import { resolveBounds } from '../../tools/time-window.js'
import { reversedWindow } from '../../tools/times/parse.js'

/** Sorts after any name. */
const UNKNOWN = '\uffff'

export const RepositoryFilter = optionalText('Only this repository')
export const PageNumber = optionalCount('Of the diff', 1e6, 1)
export const FILTER = {
  repository: RepositoryFilter,
  principal: optionalText('Only its work'),
  since: optionalText('Such as yesterday'),
  until: optionalText('Such as today'),
}

/** A filter's window: as people are shown it, and from its `first` millisecond to the `next` one after it. */
export async function windowOf(context: ToolContext, filter: { [Name in keyof typeof FILTER]?: string | undefined }) {
  const [named] =
    filter.repository && (filter.since || filter.until) ? listRepositories(context, filter.repository) : []
  const { since, until } = await resolveBounds(named && (await context.open(named.path)), filter.since, filter.until)
  // A commit can be dated in the future, but no write can.
  if (until === undefined && 1000 * (since ?? 0) > Date.now()) throw reversedWindow(filter.since, 'now')
  const [start, end] = [since, until].map((time) => (time === undefined ? time : new Date(time * 1000).toISOString()))
  return {
    window: start || end ? { since: start, until: end } : undefined,
    first: 1000 * (since ?? 0),
    next: until === undefined ? undefined : 1000 * (until + 1),
  }
}

/** What people call it, which also serves as `repo_path`. */
export const nameOf = (repo: Repository): string => (repo.isNamed && repo.grant.name) || repo.top

export function listRepositories({ scope, note }: ToolContext, only?: string): { name: string; path: string }[] {
  const { found, isComplete } = findRepositories(scope)
  if (!isComplete) note('The allowed folders hold too much to search, so some repositories may be missing.')
  return only === undefined ? found : [repositoryNamed(found, only)]
}

interface Survey {
  only: string | undefined
  folder: string
  /** Has the repositories read by the last name in their folder, the greatest first, until it says so of one. */
  isOver?: (lastName: string) => boolean
}

/** What `read` finds in each repository whose journal has this folder. One that cannot be read is named in a note. */
export async function fromEach<Item>(
  context: ToolContext,
  { only, folder, isOver }: Survey,
  read: (repo: Repository) => Item[] | Promise<Item[]>,
): Promise<Item[]> {
  const items: Item[][] = []
  const seen = new Set<string>()
  // Opening a repository starts git, and most of a large team's have nothing to show.
  const candidates = listRepositories(context, only).flatMap(({ name, path }) => {
    const isPlain = entryAt(join(path, '.git'))?.isDirectory()
    if (isPlain && !entryAt(join(path, '.git', folder))) return []
    return {
      name,
      path,
      last:
        isPlain && isOver
          ? (namesIn(join(path, '.git', folder))
              .sort()
              .at(-1) ?? '')
          : UNKNOWN,
    }
  })
  for (const { name, path, last } of candidates.sort((a, b) => Number(a.last < b.last) - Number(a.last > b.last))) {
    if (isOver?.(last)) break
    try {
      const repo = await context.open(path)
      if (!seen.has(repo.layout.commonDir)) items.push(await read(repo))
      seen.add(repo.layout.commonDir)
    } catch (error) {
      leavingOut(context, name)(error)
    }
  }
  return items.flat()
}

/** Turns the failure of one repository into a note, so that the others still show. */
export function leavingOut({ git, note }: ToolContext, name: string): (error: unknown) => [] {
  return (error) => {
    git.control.throwIfStopped()
    if (!(error instanceof GatewayError)) throw error
    note(`${name} is left out: ${error.message}`)
    return []
  }
}
