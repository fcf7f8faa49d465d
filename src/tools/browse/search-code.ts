import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { PathChoice } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { choosePath, matchesFile, passedOver } from '../../operations/paths.js'
import { findRepositories, repositoryNamed } from '../../operations/reading/repositories.js'
import { listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { looksLikeRegex, Query, requireOneLine, TAKEN_LITERALLY } from '../query.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { MatchingLines } from './matching-lines.js'
import { commitToBrowse, Revision } from './revision.js'

export const searchCode = defineTool({
  name: 'search_code',
  description: 'Find lines in the files as they are now, or at a revision.',
  related: { search_history: 'For when text came or went use search_history.' },
  effect: 'read',
  repositoryList: 'repositories',
  input: Type.Object({
    repo_path: RepoPath,
    query: Query,
    revision: Revision,
    path: optionalText('A file, folder or glob'),
    regex: optionalFlag('query is an RE2 regular expression'),
    ignore_case: Type.Optional(Type.Boolean()),
    context_lines: optionalCount('Default 0', 50),
    repositories: Type.Optional(Type.Array(Type.String(), { description: 'Search these instead; ["*"] for all' })),
    max_count: optionalCount('Matches; default 200', 10_000, 1),
  }),
  async run({ query, regex = false, ignore_case = false, context_lines = 0, max_count = 200, ...args }, context) {
    const { revision, path = '.', repositories = [] } = args
    requireOneLine(query)
    const asked = { query, regex, ignoreCase: ignore_case }
    const found = new MatchingLines(asked, max_count, context_lines)
    const searchIn = async (repo: Repository, prefix?: string): Promise<Searched> => {
      const commit = await commitToBrowse(repo, revision)
      const search = { ...asked, path: await choosePath(repo, path, [commit]) }
      await found.search({ ...context, repo }, search, commit, prefix)
      return { repo, commit, path: search.path, prefix }
    }
    const searched =
      repositories.length > 0
        ? await searchEach(context, repositories, found, searchIn)
        : [await searchIn(context.repo)]
    if (found.isFull)
      found.lines.push(`More lines match than these ${max_count}. Narrow the search, or raise max_count.`)
    for (const { repo, commit, path: chosen, prefix } of searched) {
      // Finding a commit's submodules takes a listing of all of it.
      if (commit && found.matches > 0 && !(await matchesFile(repo, '.gitmodules', [commit]))) continue
      for (const sentence of await passedOver(repo, chosen, commit))
        context.note(prefix ? `${prefix} ${sentence}` : sentence)
    }
    if (found.matches > 0) return found.lines.join('\n')
    if (!regex && looksLikeRegex(query)) context.note(`${TAKEN_LITERALLY} Pass regex: true.`)
    if (/[^ -~\t]/.test(query)) context.note('In a file that is not UTF-8, only ASCII text can be found.')
    await explainNothing(context, searched, path)
    return 'No matches.'
  },
})

interface Searched {
  repo: Repository
  commit: string | undefined
  path: PathChoice
  prefix: string | undefined
}

/** One repository that cannot be searched does not cost the answers of the others. */
async function searchEach(
  { scope, open, note, git }: ToolContext,
  names: string[],
  found: MatchingLines,
  searchIn: (repo: Repository, prefix: string) => Promise<Searched>,
): Promise<Searched[]> {
  const { found: known, isComplete } = findRepositories(scope)
  if (!isComplete && names.includes('*')) note('The allowed folders are too large to find every repository in them.')
  const chosen = names.includes('*') ? known : [...new Set(names)].map((name) => repositoryNamed(known, name))
  const searched: Searched[] = []
  for (const [index, { name, path }] of chosen.entries()) {
    if (found.isFull) {
      note(`Not searched, since the list was full: ${listSome(chosen.slice(index).map((rest) => rest.name))}.`)
      break
    }
    try {
      searched.push(await searchIn(await open(path), `${name}:`))
    } catch (error) {
      git.control.throwIfStopped()
      if (!(error instanceof GatewayError)) throw error
      note(`${name} was not searched: ${error.message}`)
    }
  }
  note(`Searched ${searched.length} of ${chosen.length} repositories.`)
  return searched
}

async function explainNothing({ note }: ToolContext, searched: Searched[], given: string): Promise<void> {
  let hasFiles = false
  for (const { repo, commit, path } of searched) hasFiles ||= await matchesFile(repo, path, [commit])
  if (hasFiles) note('Binary files, ignored files and text inside secrets are never searched.')
  else if (searched.length > 0) note(`No file matches '${given}'.`, 'list-files')
}
