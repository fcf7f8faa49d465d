import { Type } from 'typebox'
import type { PathChoice } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { choosePath, matchesFile, passedOver } from '../../operations/paths.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { Query, requireOneLine, slipsIn } from '../query.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { chooseRepositories, Repositories, searchEach } from './each-repository.js'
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
    repositories: Repositories,
    max_count: optionalCount('Matches; default 200', 10_000, 1),
  }),
  async run({ query, regex = false, ignore_case = false, context_lines = 0, max_count = 200, ...args }, context) {
    const { revision, path = '.', repositories = [] } = args
    requireOneLine(query)
    const asked = { query, regex, ignoreCase: ignore_case }
    const found = new MatchingLines(asked, max_count, context_lines)
    const searched: Searched[] = []
    const searchIn = async (repo: Repository, prefix?: string): Promise<void> => {
      const commit = await commitToBrowse(repo, revision)
      const search = { ...asked, path: await choosePath(repo, path, [commit]) }
      await found.search({ ...context, repo }, search, commit, prefix)
      searched.push({ repo, commit, path: search.path, prefix })
    }
    if (repositories.length === 0) await searchIn(context.repo)
    else {
      await searchEach(context, chooseRepositories(context, repositories), {
        search: (repo, name) => searchIn(repo, `${name}:`),
        whyStop: () => (found.isFull ? 'the list was full' : undefined),
      })
    }
    if (found.isFull)
      found.lines.push(`More lines match than these ${max_count}. Narrow the search, or raise max_count.`)
    for (const { repo, commit, path: chosen, prefix } of searched) {
      // Finding a commit's submodules takes a listing of all of it.
      if (commit && found.matches > 0 && !(await matchesFile(repo, '.gitmodules', [commit]))) continue
      for (const sentence of await passedOver(repo, chosen, commit))
        context.note(prefix ? `${prefix} ${sentence}` : sentence)
    }
    if (found.matches > 0) return found.lines.join('\n')
    for (const slip of slipsIn(query, regex)) context.note(slip)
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

async function explainNothing({ note }: ToolContext, searched: Searched[], given: string): Promise<void> {
  let hasFiles = false
  for (const { repo, commit, path } of searched) hasFiles ||= await matchesFile(repo, path, [commit])
  if (hasFiles) note('Binary files, ignored files and text inside secrets are never searched.')
  else if (searched.length > 0) note(`No file matches '${given}'.`, 'list-files')
}
