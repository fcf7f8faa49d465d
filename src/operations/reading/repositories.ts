import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import type { Scope } from '../../git/repository/scope.js'
import { grantedRoot, isRepository } from '../../git/repository/scope.js'
import { listSome } from '../../output/text.js'

const MOST_FOLDERS = 5000
const SEARCH_DEPTH = 2

/** The repositories of a grant: the named ones, and those near the top of each allowed folder. */
export function findRepositories(scope: Scope): { found: { name: string; path: string }[]; isComplete: boolean } {
  const names = new Map<string, string>()
  const budget = { folders: MOST_FOLDERS }
  for (const { path, name } of scope.filter(({ granted }) => granted)) {
    if (name) names.set(path, name)
    // A git directory is allowed only for the sake of its worktree.
    else if (!/\/\.git(\/|$)/.test(path))
      for (const found of repositoriesIn(path, SEARCH_DEPTH, budget)) names.set(found, names.get(found) ?? found)
  }
  const usable = [...names].filter(([path]) => grantedRoot(scope, path))
  return { found: usable.map(([path, name]) => ({ name, path })), isComplete: budget.folders >= 0 }
}

function repositoriesIn(folder: string, depth: number, budget: { folders: number }): string[] {
  if (budget.folders-- <= 0) return []
  if (isRepository(folder)) return [folder]
  if (depth === 0) return []
  try {
    const children = readdirSync(folder).filter(
      (name) => !name.startsWith('.') && entryAt(join(folder, name))?.isDirectory(),
    )
    return children.flatMap((name) => repositoriesIn(join(folder, name), depth - 1, budget))
  } catch {
    // A folder that the gateway's user may not read holds nothing that a caller could use.
    return []
  }
}

/** By its name, or by the name of its folder if only one has that. */
export function repositoryNamed<Known extends { name: string; path: string }>(known: Known[], name: string): Known {
  const exact = known.filter((repository) => repository.name === name || repository.path === name)
  const [only, another] = exact.length > 0 ? exact : known.filter(({ path }) => path.endsWith(`/${name}`))
  if (only && !another) return only
  const choices = listSome(known.map((repository) => repository.name))
  throw new GatewayError('not_found', `'${name}' does not name one of your repositories: ${choices}.`)
}
