import { Type } from 'typebox'
import { GatewayError } from '../../../errors.js'
import type { Repository } from '../../../git/repository/repository.js'
import { pagePatch } from '../../../operations/reading/paged-patch.js'
import { wholeChange } from '../../../operations/reading/whole-change.js'
import { optionalText, RepoPath, text } from '../../../tools/schemas.js'
import { commitChange } from '../approval-view.js'
import { defineAction } from '../define.js'
import { FILTER, fromEach, leavingOut, nameOf, PageNumber, windowOf } from '../shared.js'
import { type Task, tasksIn } from './events.js'
import { type Standing, standingsOf, type TaskView } from './standing.js'
import { storyOf } from './story.js'

const A_PAGE = 25

/** List a page of the branches that were worked on, the latest first. */
export const listTasks = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ ...FILTER, page: PageNumber }),
  async run({ page = 1, ...filter }, context) {
    const { repository, principal } = filter
    const { window, first, next = Number.POSITIVE_INFINITY } = await windowOf(context, filter)
    const isWanted = ({ events }: Task): boolean =>
      events.some(
        (event) =>
          (principal ?? event.principal) === event.principal &&
          Date.parse(event.time) >= first &&
          Date.parse(event.time) < next,
      )
    const all = await fromEach(context, { only: repository, folder: 'mcp-gateway' }, async (repo) =>
      (await tasksIn(repo)).filter(isWanted),
    )
    const shown = all.sort((a, b) => b.updated.localeCompare(a.updated)).slice((page - 1) * A_PAGE, page * A_PAGE)
    const standingsIn = (repo: Repository): Promise<Standing[]> =>
      standingsOf(
        context,
        repo,
        shown.filter((task) => task.repo === repo),
      ).catch(leavingOut(context, nameOf(repo)))
    const standings = (await Promise.all([...new Set(shown.map(({ repo }) => repo))].map(standingsIn))).flat()
    const tasks = shown.flatMap((task): TaskView | [] => standings.find((one) => one.task === task)?.view ?? [])
    return { tasks, page, pages: Math.max(1, Math.ceil(all.length / A_PAGE)), window }
  },
})

/** Show one task with its story, and a page of its whole diff or of one commit's. */
export const showTask = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({
    repo_path: RepoPath,
    branch: text('Its branch'),
    page: PageNumber,
    commit: optionalText('One of its commits'),
  }),
  async run({ branch, page = 1, commit }, context) {
    const { repo, redactLines } = context
    const tasks = (await tasksIn(repo)).filter((task) => task.branch === branch)
    const [standing] = await standingsOf(context, repo, tasks)
    if (!standing) throw new GatewayError('not_found', `Nobody has worked on a branch '${branch}' in ${nameOf(repo)}.`)
    const { span, commits, view } = standing
    if (commit !== undefined && !commits.includes(commit))
      throw new GatewayError('not_found', 'That commit is not part of this task.')
    const whole = span.base && span.tip && commits.length > 0 && wholeChange(repo, span.base, span.tip)
    const change = commit ? await commitChange(repo, commit) : whole
    return {
      task: view,
      story: await storyOf(standing),
      diff: change ? await pagePatch(change, { page, redactLines, isComplete: true }) : undefined,
    }
  },
})
