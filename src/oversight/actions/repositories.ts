import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { lastFetch } from '../../git/fetch.js'
import { readCommit } from '../../git/log.js'
import { currentBranch } from '../../git/refs.js'
import { headCommit } from '../../git/revisions.js'
import { FileTally } from '../../history/file-tally.js'
import { readHistory } from '../../history/history.js'
import { planResync } from '../../operations/managed/resync.js'
import { whyBehind, whyOutOfTouch } from '../../operations/managed/standing.js'
import { generatedFiles } from '../../operations/reading/generated-files.js'
import { listSome } from '../../output/text.js'
import { measureUpkeep } from '../../repositories/tasks/measure-upkeep.js'
import { toSeconds } from '../../time.js'
import type { ToolContext } from '../../tools/context.js'
import { byName } from '../../tools/insights/evidence.js'
import { optionalCount, RepoPath } from '../../tools/schemas.js'
import { defineAction } from './define.js'
import { listRepositories, nameOf } from './shared.js'
import { pushedBranchesOf, worktreesOf } from './worktrees.js'

const A_PAGE = 25
const WEEKS = 26
const HOTSPOTS = 10
const WEEK_SECONDS = 7 * 86_400

const input = Type.Object({ repo_path: RepoPath })

async function factsOf(context: ToolContext) {
  const { repo } = context
  return {
    name: nameOf(repo),
    is_managed: repo.settings.url !== undefined,
    branch: await currentBranch(repo),
    last_fetch: lastFetch(repo)?.toISOString(),
    held_back: await whyBehind(repo),
    out_of_touch: whyOutOfTouch(repo),
    usage: await measureUpkeep.run({ repo_path: repo.top }, context),
  }
}

/** List a page of the repositories, with their freshness and disk use. */
export const surveyRepositories = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ page: optionalCount('Default the first', 1e6, 1) }),
  async run({ page = 1 }, context) {
    const all = listRepositories(context)
    const repositories = []
    for (const { name, path } of all.slice((page - 1) * A_PAGE, page * A_PAGE)) {
      try {
        repositories.push(await factsOf({ ...context, repo: await context.open(path) }))
      } catch (error) {
        context.git.control.throwIfStopped()
        if (!(error instanceof GatewayError)) throw error
        repositories.push({ name, error: error.message })
      }
    }
    return { repositories, page, pages: Math.max(1, Math.ceil(all.length / A_PAGE)) }
  },
})

/** The half year that ends with the newest commit, so that a quiet repository has a chart too. */
async function churnOf(context: ToolContext) {
  const head = await headCommit(context.repo)
  if (!head) return undefined
  const until = Math.min(Number((await readCommit(context.repo, head)).committerTime), toSeconds(new Date()))
  const since = Math.max(0, until + 1 - WEEKS * WEEK_SECONDS)
  const weeks = Array.from({ length: WEEKS }, (_, week) => ({
    start: new Date((since + week * WEEK_SECONDS) * 1000).toISOString().slice(0, 10),
    ...{ commits: 0, additions: 0, deletions: 0 },
  }))
  const history = await readHistory(context, { since, until, namesAt: 'head' })
  for (const { reason } of history.gaps) context.note(reason)
  const tally = new FileTally()
  await history.forEach(({ time, changes }) => {
    const week = weeks[Math.floor((time - since) / WEEK_SECONDS)]
    if (!week) return
    week.commits++
    tally.add({ time, changes })
    for (const { additions, deletions } of changes) {
      week.additions += additions
      week.deletions += deletions
    }
  })
  const ranked = tally.files
    .filter(({ file }) => history.files.has(file))
    .sort((a, b) => b.commits - a.commits || byName(a.file, b.file))
  const generated = await generatedFiles(
    context.repo,
    ranked.map(({ file }) => file),
  )
  const hotspots = ranked.filter(({ file }) => !generated.has(file)).slice(0, HOTSPOTS)
  return { weeks, hotspots, generated: listSome([...generated], 3) }
}

/** Show one repository with its worktrees, churn and hotspots. */
export const showRepository = defineAction({
  effect: 'read',
  oversight: 'view',
  input,
  run: async (_, context) => ({
    repository: await factsOf(context),
    worktrees: await worktreesOf(context.repo),
    pushed: await pushedBranchesOf(context.repo),
    churn: await churnOf(context),
  }),
})

/** Save whatever holds a managed clone back, and catch up. */
export const resyncRepository = defineAction({
  effect: 'write',
  oversight: 'admin',
  confirms: true,
  input,
  run: (_, { repo }) => planResync(repo),
})
