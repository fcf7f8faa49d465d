import { Type } from 'typebox'
import { gitDate, isoUtc } from '../../time.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { optionalText } from '../schemas.js'
import { type Activity, readActivity, sha8, within } from './activity.js'
import { Cuts } from './cuts.js'
import { hidePasswordArguments } from './password-arguments.js'
import { isWorthTelling } from './reflog-actions.js'
import { parseShellHistory, type ShellCommand } from './shell-history.js'
import { readHistoryTail } from './shell-history-file.js'
import { resolveWindow, WINDOW_ARGUMENTS, type Window } from './window.js'

export const ACTIVITY_LENGTH = 50

const UNTIMED =
  'The newest commands in the history file have no timestamps, so they are left out. ' +
  "Set HISTTIMEFORMAT in bash, or 'setopt EXTENDED_HISTORY' in zsh; other shells' formats are not read."

export const devActivity = defineTool({
  name: 'dev_activity',
  description: 'Shell commands (zsh or bash history) beside git events in a time window.',
  effect: 'read',
  input: Type.Object({ ...WINDOW_ARGUMENTS, shell_history_path: optionalText("Default: a local user's own") }),
  async run({ since, until, shell_history_path }, context) {
    const window = await resolveWindow(context, since, until)
    const activity = await readActivity(context, window, ACTIVITY_LENGTH)
    return describeDevActivity(context, window, activity, ACTIVITY_LENGTH, shell_history_path)
  },
})

export async function describeDevActivity(
  context: ToolContext,
  window: Window,
  { commits, totalCommits, reflog }: Activity,
  most: number,
  historyPath?: string,
): Promise<object> {
  const { commands, remarks } = await readCommands(context, historyPath)
  const inWindow = within(window, commands)
  const moves = reflog.filter(({ message }) => isWorthTelling(message))
  const gitEvents = [
    ...commits.map(({ id, subject, date, time }) => ({
      type: 'commit',
      id,
      message: subject,
      date,
      time: Number(time),
    })),
    ...moves.map((entry) => ({ ...entry, type: 'reflog', date: gitDate(entry.time, entry.zoneMinutes) })),
  ].sort((a, b) => b.time - a.time)
  const totalEvents = totalCommits + moves.length
  const cuts = new Cuts(context)
  return {
    summary: `${inWindow.length} shell commands, ${totalEvents} git events in range`,
    range: window.range,
    ...remarks,
    shell_commands: cuts
      .first('shell_commands', inWindow.reverse(), most)
      .reverse()
      .map(({ time, command }) => ({ timestamp: isoUtc(time), command: hidePasswordArguments(command) })),
    git_events: cuts
      .first('git_events', gitEvents, most, totalEvents)
      .map(({ type, id, message, date }) => ({ type, sha: sha8(id), message, date })),
    ...cuts.flag,
  }
}

async function readCommands(
  context: ToolContext,
  path: string | undefined,
): Promise<{ commands: ShellCommand[]; remarks: object }> {
  const { shellHistory } = context.settings
  const tail = await readHistoryTail(shellHistory, path)
  if ('error' in tail) {
    context.partial(0.6, tail.error)
    return { commands: [], remarks: { history_error: tail.error } }
  }
  const { commands, endsUntimed } = parseShellHistory(tail.bytes)
  if (endsUntimed) context.partial(0.8, UNTIMED)
  if (tail.cut) context.partial(0.8, `Only the last ${shellHistory.maxBytes} bytes of the history file were read.`)
  return {
    commands,
    remarks: {
      history_file: tail.path,
      ...(endsUntimed && { history_precision_warning: UNTIMED }),
      ...(tail.cut && { history_bytes_truncated: true }),
    },
  }
}
