import { Type } from 'typebox'
import { countCommits } from '../../git/log.js'
import { walkOf } from '../../git/ranges.js'
import type { Selection } from '../../operations/reading/log.js'
import { isOneFile, logPaths, logRange, selectCommits } from '../../operations/reading/log.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { commitLine, logCutNote } from '../listings.js'
import { looksLikeRegex, requireOneLine, SECRETS_NOT_SEARCHED, TAKEN_LITERALLY } from '../query.js'
import { ReadPaths } from '../read-schemas.js'
import { optionalCount, optionalText, RepoPath } from '../schemas.js'
import { resolveBounds } from '../time-window.js'
import { commitEntry } from './commit-entry.js'

const HEADING = 'Commit history:\n'

export const gitLog = defineTool({
  name: 'git_log',
  description: 'List commits, newest first. One file is followed across renames.',
  effect: 'read',
  input: Type.Object({
    repo_path: RepoPath,
    revision: optionalText('Or a range a..b; default HEAD'),
    paths: ReadPaths,
    author: optionalText('Part of a name or email'),
    message: optionalText('Text in the message'),
    max_count: optionalCount('Default 10', 1_000_000),
    start_timestamp: optionalText("Like 2026-08-14, '2 weeks ago'"),
    end_timestamp: optionalText('Latest commit date'),
    first_parent: Type.Optional(Type.Boolean()),
    reverse: Type.Optional(Type.Boolean()),
    oneline: Type.Optional(Type.Boolean()),
  }),
  async run({ revision, author, message, max_count, reverse, oneline, ...args }, context) {
    const { repo } = context
    for (const text of [author, message]) requireOneLine(text ?? '')
    const { since, until, from, to } = await resolveBounds(repo, args.start_timestamp, args.end_timestamp)
    const range = await logRange(repo, revision, 'revision')
    if (!range) return HEADING
    const paths = await logPaths(repo, args.paths ?? [], range)
    const selection: Selection = {
      revisions: walkOf(range),
      maxCount: max_count ?? 10,
      since,
      until,
      paths,
      author,
      message,
      reverse,
      firstParent: args.first_parent,
      follow: await isOneFile(repo, paths, range.to),
      counted: range.from !== undefined,
    }
    // Whoever asks for the last three commits knows that there are more.
    const style = { oneline, announcesCut: selection.counted || max_count === undefined }
    const text = (): AsyncGenerator<string> => entries(context, selection, style)
    // `2 weeks ago` moves on, short ids grow, and the mailmap changes. Then only the text itself can vouch for a cursor.
    const isFixed = !oneline && !author && [from, to].every((bound) => !bound || bound.resolvedFrom === 'iso_absolute')
    return isFixed ? { version: JSON.stringify([selection, style]), text } : text()
  },
})

async function* entries(
  { repo, redact, note }: ToolContext,
  selection: Selection,
  { oneline, announcesCut }: { oneline: boolean | undefined; announcesCut: boolean },
): AsyncGenerator<string> {
  yield HEADING
  const onCut = (total: number | undefined): void => {
    if (announcesCut) note(logCutNote(selection.maxCount, total))
  }
  let listed = 0
  for await (const commits of selectCommits(repo, selection, { redact, onCut })) {
    yield commits.map((commit) => (listed++ > 0 ? '\n' : '') + (oneline ? commitLine : commitEntry)(commit)).join('')
  }
  if (repo.layout.shallow && listed < selection.maxCount) note('This is a shallow clone: older commits are missing.')
  if (listed > 0) return
  const { since, until, counted, revisions } = selection
  if (since !== undefined && since === until)
    note('That window is a single instant. For a whole day, give its date without a time.')
  if (counted && (await countCommits(repo, { revisions })) === 0)
    note('That range is empty: a..b lists what b has and a lacks.')
  if (selection.message) note(SECRETS_NOT_SEARCHED)
  for (const text of [selection.author, selection.message]) {
    if (text && looksLikeRegex(text)) note(TAKEN_LITERALLY)
  }
}
