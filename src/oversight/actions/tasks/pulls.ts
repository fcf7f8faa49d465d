import { setTimeout as sleep } from 'node:timers/promises'
import { GatewayError } from '../../../errors.js'
import type { PullRequest } from '../../../forge/forge.js'
import type { Repository } from '../../../git/repository/repository.js'
import { knownPulls } from '../../../journal/stories.js'
import { findEnded, getPullRequest, listOpen } from '../../../operations/pull-requests/find.js'
import { openHosted } from '../../../operations/pull-requests/hosted.js'
import { rememberPull } from '../../../operations/pull-requests/remember.js'
import type { ToolContext } from '../../../tools/context.js'
import { nameOf } from '../shared.js'
import { eventsOf, pullEvent, type Task } from './events.js'

const PATIENCE_MS = 4000
const MOST_ENDED = 100

/** Brings these tasks of one repository up to date with its forge, where people open, merge and close pull requests too. */
export async function refreshPulls(context: ToolContext, repo: Repository, tasks: Task[]): Promise<void> {
  const pushed = tasks.filter((task) => task.events.some(({ kind }) => kind === 'push' || kind === 'pull'))
  if (pushed.length === 0 || !(repo.settings.forge ?? context.settings.forge)) return
  const answer = await Promise.race([
    askForge(context, repo, pushed).catch((error) => {
      if (error instanceof GatewayError) return error.message
      throw error
    }),
    sleep(PATIENCE_MS, 'Its forge does not answer.', { ref: false }),
  ])
  if (typeof answer === 'string')
    return context.note(`The pull requests of ${nameOf(repo)} are shown as they were last seen. ${answer}`)
  for (const pull of answer) await rememberPull({ ...context, repo }, pull)
  const { all } = knownPulls.read(repo)
  for (const task of pushed) {
    // One that had ended before belongs to an earlier job of the same name.
    const pulls = all
      .filter(({ branch, ended = task.started }) => branch === task.branch && ended >= task.started)
      .map(pullEvent)
    task.events = [...task.events.filter(({ kind }) => kind !== 'pull'), ...pulls]
    task.events.sort((a, b) => a.time.localeCompare(b.time))
  }
}

async function askForge({ settings }: ToolContext, repo: Repository, tasks: Task[]): Promise<PullRequest[]> {
  const hosted = await openHosted(repo, settings.forge)
  const branches = new Set(tasks.map(({ branch }) => branch))
  const known = knownPulls.read(repo).all.filter(({ branch }) => branches.has(branch))
  // A stranger's fork can have a branch of the same name.
  const found = (await listOpen(hosted)).filter(({ number, branch, forkId }) =>
    forkId === undefined ? branches.has(branch) : known.some((pull) => pull.number === number),
  )
  for (const { number, state } of known)
    if (state === 'open' && !found.some((pull) => pull.number === number))
      found.push(await getPullRequest(hosted, number))
  const [only, another] = branches
  // One that came and went unseen is worth a search on a task's own page.
  const ended =
    only &&
    !another &&
    found.length === 0 &&
    tasks.every((task) => eventsOf(task, 'pull').length === 0) &&
    (await findEnded(hosted, { branch: only }, { most: MOST_ENDED }))
  return ended ? [ended] : found
}
