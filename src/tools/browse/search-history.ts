import { createHash } from 'node:crypto'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { walkOf } from '../../git/ranges.js'
import { passedOver } from '../../operations/paths.js'
import { logPaths, logRange } from '../../operations/reading/log.js'
import { staleCursor } from '../../output/paging.js'
import { defineTool } from '../define.js'
import { looksLikeRegex, Query, requireOneLine, SECRETS_NOT_SEARCHED, TAKEN_LITERALLY } from '../query.js'
import { optionalCount, optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { resolveBounds } from '../time-window.js'
import { findHits } from './history-hits.js'

/** A place in the walk, the time that `since` meant at the first call, and a digest of the search. */
const CURSOR = /^(\d{1,9})\.(\d{0,10})\.([0-9a-f]{12})$/

export const searchHistory = defineTool({
  name: 'search_history',
  description: 'Find commits whose message, or whose added or removed lines, hold a text. Newest first.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    query: Query,
    revision: optionalText('A revision or range; default HEAD'),
    path: optionalText('A file, folder or glob; much faster'),
    since: optionalText("Such as '1 year ago'"),
    ignore_case: optionalFlag('Default false'),
    max_count: optionalCount('Default 20', 500, 1),
    cursor: optionalText('From a truncated result'),
  }),
  output: Type.Object({
    commits: Type.Array(
      Type.Object({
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
  async run({ query, revision = 'HEAD', path = '.', since, ignore_case = false, max_count = 20, cursor }, context) {
    const { repo } = context
    requireOneLine(query)
    const range = await logRange(repo, revision, 'revision')
    if (!range) return { commits: [] }
    const [chosen = ''] = await logPaths(repo, [path], range)
    const search = { query, ignoreCase: ignore_case, path: chosen }
    const bounds = await resolveBounds(repo, since, undefined)
    const revisions = walkOf(range)
    const digest = createHash('sha256')
      .update(JSON.stringify([search, revisions, since]))
      .digest('hex')
      .slice(0, 12)
    const { start, from } = cursor === undefined ? { start: 0, from: bounds.since } : readCursor(cursor, digest)
    const walk = { revisions, since: from, until: bounds.until, paths: search.path ? [search.path] : [] }
    const { hits, next } = await findHits(context, { search, walk, start, most: max_count })
    if (repo.layout.shallow) context.partial(0.8, 'This is a shallow clone: older commits are missing.')
    if (hits.length === 0) {
      if (looksLikeRegex(query)) context.note(TAKEN_LITERALLY)
      for (const sentence of [...(await passedOver(repo, chosen, range.to)), SECRETS_NOT_SEARCHED])
        context.note(sentence)
    }
    return { commits: hits, ...(next !== undefined && { truncated: true, cursor: [next, from, digest].join('.') }) }
  },
})

function readCursor(cursor: string, digest: string): { start: number; from: number | undefined } {
  const [, start, from, given] = CURSOR.exec(cursor) ?? []
  if (!given) throw new GatewayError('invalid_value', 'Invalid cursor: pass the one from the previous result.')
  if (given !== digest) throw staleCursor()
  return { start: Number(start), from: from ? Number(from) : undefined }
}
