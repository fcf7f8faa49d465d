import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { lastFetch } from '../../git/fetch.js'
import { currentBranch } from '../../git/refs.js'
import { whyBehind, whyOutOfTouch } from '../../operations/managed/standing.js'
import { findRepositories } from '../../operations/reading/repositories.js'
import { defaultBranchOf } from '../../operations/remotes/defaults.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalText } from '../schemas.js'

const MOST_REPOSITORIES = 200

export const listRepositories = defineTool({
  name: 'list_repositories',
  description: 'List the repositories that you may use. Pass a name as repo_path.',
  effect: 'read',
  withoutRepository: true,
  input: Type.Object({ filter: optionalText('Part of a name') }),
  output: Type.Object({
    repositories: Type.Array(
      Type.Object({
        name: Type.String(),
        default_branch: Type.Optional(Type.String()),
        last_fetch: Type.Optional(Type.String()),
        behind: Type.Optional(Type.String()),
        error: Type.Optional(Type.String()),
      }),
    ),
  }),
  async run({ filter = '' }, context) {
    const { found, isComplete } = findRepositories(context.scope)
    const wanted = found.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()))
    if (wanted.length === 0 && found.length > 0)
      context.note(`No name holds '${filter}'. Without filter there are ${found.length}.`)
    const repositories = []
    for (const { name, path } of wanted.slice(0, MOST_REPOSITORIES))
      repositories.push({ name, ...(await factsOf(context, path)) })
    return { repositories, ...((wanted.length > MOST_REPOSITORIES || !isComplete) && { truncated: true }) }
  },
})

async function factsOf(
  { open }: ToolContext,
  path: string,
): Promise<{ default_branch?: string; last_fetch?: string; behind?: string; error?: string }> {
  try {
    const repo = await open(path)
    return {
      default_branch: (await defaultBranchOf(repo))?.name ?? (await currentBranch(repo)),
      last_fetch: lastFetch(repo)?.toISOString(),
      behind: [await whyBehind(repo), whyOutOfTouch(repo)].filter(Boolean).join(' ') || undefined,
    }
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error
    return { error: error.message }
  }
}
