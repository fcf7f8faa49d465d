import { createHash } from 'node:crypto'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { walkOf } from '../../git/ranges.js'
import type { Repository } from '../../git/repository/repository.js'
import { passedOver } from '../../operations/paths.js'
import { authorFilter } from '../../operations/reading/authors.js'
import { logPaths, logRange } from '../../operations/reading/log.js'
import { staleCursor } from '../../output/paging.js'
import { defineTool } from '../define.js'
import { Query, requireOneLine, SECRETS_NOT_SEARCHED, slipsIn } from '../query.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { resolveBounds } from '../time-window.js'
import { chooseRepositories, Repositories, searchEach } from './each-repository.js'
import { HistoryHits } from './history-hits.js'

/** A repository's place in the list, a place in its walk, the time that `since` meant at the first call, and a digest of the search. */
const CURSOR = /^(\d{1,9})\.(\d{1,9})\.(\d{0,10})\.([0-9a-f]{12})$/

export const searchHistory = defineTool({
  name: 'search_history',
  description: 'Find commits whose message, or whose added or removed lines, hold a text. Newest first.',
  effect: 'read',
  repositoryList: 'repositories',
  input: Type.Object({
    repo_path: RepoPath,
    query: Query,
    revision: optionalText('A revision or range; default HEAD'),
    path: optionalText('A file, folder or glob'),
    since: optionalText("Such as '1 year ago'"),
    author: optionalText('Part of a name or email'),
    regex: optionalFlag('query is an RE2 regular expression'),
    ignore_case: optionalFlag('Default false'),
    repositories: Repositories,
    max_count: optionalCount('Default 20', 500, 1),
    cursor: Type.Optional(Type.String()),
  }),
  output: Type.Object({
    commits: Type.Array(
      Type.Object({
        repository: Type.Optional(Type.String()),
        commit: Type.String(),
        author: Type.String(),
        date: Type.String(),
        subject: Type.String(),
        in_message: Type.Boolean(),
        files: Type.Array(Type.String()),
      }),
    ),
    cursor: Type.Optional(Type.String()),
  }),
  async run({ query, regex = false, ignore_case = false, max_count = 20, repositories = [], ...args }, context) {
    const { revision = 'HEAD', path = '.', since, author } = args
    requireOneLine(query)
    const asked = { query, regex, ignoreCase: ignore_case }
    const found = new HistoryHits(context, asked, max_count)
    const chosen = repositories.length > 0 ? chooseRepositories(context, repositories) : undefined
    const names = chosen?.map(({ name }) => name) ?? []
    const resumed = args.cursor === undefined ? undefined : readCursor(args.cursor)
    if (resumed && resumed.repository >= Math.max(1, names.length)) throw staleCursor()
    const unseen: (() => Promise<string[]>)[] = []
    let cursor: string | undefined

    const searchIn = async (repo: Repository, name?: string): Promise<void> => {
      const named = (sentence: string): string => (name === undefined ? sentence : `${name}: ${sentence}`)
      const repository = name === undefined ? 0 : names.indexOf(name)
      const range = await logRange(repo, revision, 'revision')
      if (!range) return
      const [within = ''] = await logPaths(repo, [path], range)
      const bounds = await resolveBounds(repo, since, undefined)
      const from = resumed ? resumed.from : bounds.since
      const revisions = walkOf(range)
      const digest = digestOf([asked, within, revisions, since, author, names])
      const isResumed = resumed?.repository === repository
      if (isResumed && resumed.digest !== digest) throw staleCursor()
      const byAuthor = author ? authorFilter(repo, context.redact, author) : undefined
      const walk = { revisions, since: from, until: bounds.until, paths: within ? [within] : [], byAuthor }
      const next = await found.search({ ...context, repo }, walk, isResumed ? resumed.start : 0, name)
      if (next !== undefined) cursor = [repository, next, from, digest].join('.')
      if (repo.layout.shallow) context.partial(0.8, named('This is a shallow clone: older commits are missing.'))
      unseen.push(async () => (await passedOver(repo, within, range.to)).map(named))
    }
    if (chosen)
      await searchEach(context, chosen.slice(resumed?.repository), {
        search: searchIn,
        whyStop: () => found.whyStopped,
      })
    else await searchIn(context.repo)

    if (found.hits.length === 0 && unseen.length > 0) {
      for (const slip of slipsIn(query, regex)) context.note(slip)
      for (const sentences of unseen) for (const sentence of await sentences()) context.note(sentence)
      context.note(SECRETS_NOT_SEARCHED)
    }
    return { commits: found.hits, ...(cursor !== undefined && { truncated: true, cursor }) }
  },
})

const digestOf = (search: unknown): string =>
  createHash('sha256').update(JSON.stringify(search)).digest('hex').slice(0, 12)

function readCursor(cursor: string): { repository: number; start: number; from: number | undefined; digest: string } {
  const [, repository, start, from, digest] = CURSOR.exec(cursor) ?? []
  if (!digest) throw new GatewayError('invalid_value', 'Invalid cursor: pass the one from the previous result.')
  return { repository: Number(repository), start: Number(start), from: from ? Number(from) : undefined, digest }
}
