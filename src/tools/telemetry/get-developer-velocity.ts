import { Type } from 'typebox'
import { totalLines } from '../../git/numstat.js'
import { FileTally } from '../../history/file-tally.js'
import { type Author, readHistory } from '../../history/history.js'
import { isoUtc } from '../../time.js'
import { defineTool } from '../define.js'
import { optionalText } from '../schemas.js'
import { Cuts } from './cuts.js'
import { resolveWindow, WINDOW_ARGUMENTS } from './window.js'

const DAY = 86_400
const TOP_FILES = 10
/** What one entry of `commits_by_day` takes in the result's text, and what all else may take. */
const DAY_BYTES = 25
const OTHER_BYTES = 4096

export const getDeveloperVelocity = defineTool({
  name: 'get_developer_velocity',
  description: "Churn of HEAD's history in a time window: commits, lines, busiest files, commits by day.",
  effect: 'read',
  input: Type.Object({ ...WINDOW_ARGUMENTS, author: optionalText('Part of a name or email') }),
  async run({ since, until, author }, context) {
    const window = await resolveWindow(context, since, until)
    const history = await readHistory(context, { ...window, namesAt: window.range.until === 'now' ? 'head' : 'window' })
    for (const { confidence, reason } of history.gaps) context.partial(confidence, reason)

    const wanted = author?.trim().toLowerCase()
    const tally = new FileTally()
    const days = new Map<number, number>()
    let commits = 0
    await history.forEach((commit) => {
      if (wanted && !isBy(commit.author, wanted)) return
      const day = Math.floor((commit.time + 60 * commit.zoneMinutes) / DAY)
      days.set(day, (days.get(day) ?? 0) + 1)
      commits++
      tally.add(commit)
    })

    const files = tally.files.sort(
      (a, b) => b.additions + b.deletions - a.additions - a.deletions || (a.file < b.file ? -1 : 1),
    )
    const { additions, deletions } = totalLines(files)
    const cuts = new Cuts(context)
    const newestDays = [...days].sort(([a], [b]) => b - a)
    const room = Math.max(1, Math.floor((context.settings.maxOutputBytes - OTHER_BYTES) / DAY_BYTES))
    const shownDays = cuts.first('commits_by_day', newestDays, room).reverse()
    return {
      summary: `${commits} commits, +${additions}/-${deletions} lines, top file: ${files[0]?.file ?? 'none'}`,
      range: window.range,
      total_commits: commits,
      total_additions: additions,
      total_deletions: deletions,
      net_lines: additions - deletions,
      avg_commits_per_day: days.size === 0 ? 0 : Number((commits / days.size).toFixed(1)),
      top_files: files
        .slice(0, TOP_FILES)
        .map(({ file, additions, deletions, commits }) => ({ file, additions, deletions, touches: commits })),
      commits_by_day: Object.fromEntries(shownDays.map(([day, count]) => [isoUtc(day * DAY).slice(0, 10), count])),
      ...cuts.flag,
    }
  },
})

function isBy({ name, email, recorded }: Author, wanted: string): boolean {
  return `${name} <${email}>\n${recorded}`.toLowerCase().includes(wanted)
}
