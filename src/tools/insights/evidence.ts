import { type Static, type TArray, type TObject, Type } from 'typebox'
import { ignoredCommits } from '../../git/files/ignored-commits.js'
import { repositoryPath } from '../../git/repository/paths.js'
import { type Author, type HistoryCommit, readHistory } from '../../history/history.js'
import { notePassedOver } from '../../operations/reading/authorship.js'
import { count, listSome } from '../../output/text.js'
import type { ToolContext } from '../context.js'
import { OptionalRepoPath, optionalCount, optionalText } from '../schemas.js'
import { resolveBounds } from '../time-window.js'
import { isBot } from './bots.js'

export const DEFAULT_LIMIT = 20
const DEFAULT_MAX_FILES = 50

export const InsightInput = Type.Object({
  since: optionalText("Like '1 year ago'; default all history"),
  until: optionalText('Default now'),
  path: optionalText('File or folder'),
  limit: optionalCount(`Default ${DEFAULT_LIMIT}`, 500, 1),
  max_files: optionalCount(`Skip larger commits; default ${DEFAULT_MAX_FILES}`, 100_000, 1),
  repo_path: OptionalRepoPath,
})

/** What every insight says of the commits behind it. */
export interface Basis {
  commits_analysed: number
  left_out: { bot_commits: number; bulk_commits: number; deleted_files: number; ignored_commits?: number }
  history_complete: boolean
}

/** Rows are left open: their fields would double what every client pays for the tool list. */
export function insightOutput(...lists: string[]): TObject {
  const rows = lists.map((name): [string, TArray] => [name, Type.Array(Type.Unsafe({ type: 'object' }))])
  return Type.Object({
    ...Object.fromEntries(rows),
    left_out: Type.Unsafe({ type: 'object' }),
    history_complete: Type.Boolean(),
  })
}

export interface Selection {
  /** Whether a file lies under the caller's `path`. */
  isAsked(file: string): boolean
  exists(file: string): boolean
}

/**
 * Visits the commits that say something: those by people, not listed as ignored, and not so large that they touch
 * everything. The basis counts only those that touch `path`. With `editsOnly`, a new name or mode is no touch.
 */
export async function visitEvidence(
  context: ToolContext,
  { since, until, path, max_files = DEFAULT_MAX_FILES }: Static<typeof InsightInput>,
  visit: (commit: HistoryCommit, selection: Selection) => void,
  { editsOnly = false } = {},
): Promise<Basis> {
  const { repo } = context
  const asked = path === undefined ? '' : repositoryPath(repo, path)
  const history = await readHistory(context, { ...(await resolveBounds(repo, since, until)), namesAt: 'head' })
  const ignored = await ignoredCommits(repo, [history.head])
  const folder = `${asked}/`
  const selection: Selection = {
    isAsked: (file) => asked === '' || file === asked || file.startsWith(folder),
    exists: (file) => history.files.has(file),
  }
  const authorIsBot = new Map<Author, boolean>()
  const bots = new Set<string>()
  const deleted = new Set<string>()
  const counts = { analysed: 0, bots: 0, bulk: 0, ignored: 0, unedited: 0 }
  await history.forEach((commit) => {
    const { author } = commit
    const changes = editsOnly ? commit.changes.filter(({ edited }) => edited) : commit.changes
    if (!authorIsBot.has(author)) authorIsBot.set(author, isBot(author))
    const isIgnored = ignored.size > 0 && ignored.has(commit.id())
    const group = isIgnored
      ? 'ignored'
      : authorIsBot.get(author)
        ? 'bots'
        : commit.changes.length > max_files
          ? 'bulk'
          : 'analysed'
    if (group === 'analysed') visit({ ...commit, changes }, selection)
    const touched = changes.filter(({ file }) => selection.isAsked(file))
    if (touched.length === 0) {
      if (editsOnly && commit.changes.some(({ file }) => selection.isAsked(file))) counts.unedited++
      return
    }
    counts[group]++
    if (group === 'bots') bots.add(author.name)
    if (group === 'analysed') for (const { file } of touched) if (!selection.exists(file)) deleted.add(file)
  })

  for (const { confidence, reason } of history.gaps) context.partial(confidence, reason)
  if (counts.bots > 0) context.note(`Left out ${count(counts.bots, 'commit')} by bots: ${listSome([...bots], 5)}.`)
  if (counts.bulk > 0) context.note(`Left out ${count(counts.bulk, 'bulk commit')} of over ${max_files} files.`)
  notePassedOver(repo, counts.ignored)
  if (counts.unedited > 0)
    context.note(`Left out ${count(counts.unedited, 'commit')} that changed only names or modes.`)
  if (asked !== '' && Object.values(counts).every((commits) => commits === 0)) {
    context.note(`No commit in the window touches '${asked}'. Files go by their current names.`)
  }
  return {
    commits_analysed: counts.analysed,
    left_out: {
      bot_commits: counts.bots,
      bulk_commits: counts.bulk,
      deleted_files: deleted.size,
      ...(counts.ignored > 0 && { ignored_commits: counts.ignored }),
    },
    history_complete: history.gaps.length === 0,
  }
}

/** To two decimals. */
export function ratio(part: number, whole: number): number {
  return Math.round((100 * part) / whole) / 100
}

/** Breaks ties, the same way in every locale. */
export function byName(a: string, b: string): number {
  return a < b ? -1 : Number(a > b)
}
