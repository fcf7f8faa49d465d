import { Type } from 'typebox'
import { gitDate } from '../../time.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { type Activity, readActivity, sha8 } from './activity.js'
import { Cuts } from './cuts.js'
import { parseAction } from './reflog-actions.js'
import { resolveWindow, WINDOW_ARGUMENTS, type Window } from './window.js'

export const TIMELINE_LENGTH = 100

export const gitTimeline = defineTool({
  name: 'git_timeline',
  description: "HEAD's reflog (checkouts, resets, rebases) and all branches' commits in a time window, as two lists.",
  effect: 'read',
  input: Type.Object(WINDOW_ARGUMENTS),
  async run({ since, until }, context) {
    const window = await resolveWindow(context, since, until)
    return describeTimeline(context, window, await readActivity(context, window, TIMELINE_LENGTH), TIMELINE_LENGTH)
  },
})

export function describeTimeline(context: ToolContext, { range }: Window, activity: Activity, most: number): object {
  const { reflog, commits, totalCommits, reflogWarning } = activity
  const cuts = new Cuts(context)
  return {
    summary: `${reflog.length} reflog entries, ${totalCommits} commits`,
    range,
    reflog: cuts.first('reflog', reflog, most).map(({ id, position, message, time, zoneMinutes }) => {
      const { type, detail, from, to } = parseAction(message)
      return {
        sha: sha8(id),
        reflog_selector: `HEAD@{${position}}`,
        raw_action_message: message,
        date: gitDate(time, zoneMinutes),
        action_type: type,
        reason_detail: detail,
        branch_before: from,
        branch_after: to,
      }
    }),
    commits: cuts
      .first('commits', commits, most, totalCommits)
      .map(({ id, author, subject, date }) => ({ sha: sha8(id), author, message: subject, date })),
    ...(reflogWarning && { reflog_warning: reflogWarning }),
    ...cuts.flag,
  }
}
