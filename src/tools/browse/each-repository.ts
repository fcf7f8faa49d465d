import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Repository } from '../../git/repository/repository.js'
import { findRepositories, repositoryNamed } from '../../operations/reading/repositories.js'
import { listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'

export const Repositories = Type.Optional(
  Type.Array(Type.String(), { description: 'Search these instead; ["*"] for all' }),
)

interface Chosen {
  name: string
  path: string
}

interface EachSearch {
  search(repo: Repository, name: string): Promise<void>
  /** Asked before each repository. */
  whyStop(): string | undefined
}

export function chooseRepositories({ scope, note }: ToolContext, names: string[]): Chosen[] {
  const { found: known, isComplete } = findRepositories(scope)
  if (!isComplete && names.includes('*')) note('The allowed folders are too large to find every repository in them.')
  return names.includes('*') ? known : [...new Set(names)].map((name) => repositoryNamed(known, name))
}

/** One repository that cannot be searched does not cost the answers of the others. */
export async function searchEach(
  { open, note, git }: ToolContext,
  chosen: Chosen[],
  { search, whyStop }: EachSearch,
): Promise<void> {
  let searched = 0
  for (const [index, { name, path }] of chosen.entries()) {
    const reason = whyStop()
    if (reason) {
      note(`Not searched, since ${reason}: ${listSome(chosen.slice(index).map((rest) => rest.name))}.`)
      break
    }
    try {
      await search(await open(path), name)
      searched++
    } catch (error) {
      git.control.throwIfStopped()
      if (!(error instanceof GatewayError) || error.code === 'stale_cursor') throw error
      note(`${name} was not searched: ${error.message}`)
    }
  }
  note(`Searched ${searched} of ${chosen.length} repositories.`)
}
