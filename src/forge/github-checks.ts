import type { Static } from 'typebox'
import type { Api } from './api.js'
import { absentIfHidden, isDenied } from './failures.js'
import type { Check } from './forge.js'
import * as shape from './github-shapes.js'

type Run = Static<typeof shape.WorkflowRun>

const STATES: Record<string, Check['state']> = {
  success: 'passed',
  neutral: 'passed',
  skipped: 'skipped',
  pending: 'pending',
  action_required: 'blocked',
}

/** The check runs and statuses of a commit on GitHub. */
export class GitHubChecks {
  readonly #api: Api
  readonly #repo: string

  constructor(api: Api, repo: string) {
    this.#api = api
    this.#repo = repo
  }

  async of(head: string): Promise<Check[]> {
    const commit = `${this.#repo}/commits/${head}`
    const runs = await this.#checkRuns(head).catch((error) => {
      if (!isDenied(error)) throw error
      return this.#actionsJobs(head)
    })
    const statuses = await this.#api.all(`${commit}/status`, shape.Status, { of: 'statuses', under: 'statuses' })
    return [
      ...runs,
      ...statuses.map(({ context, state, description, target_url }) => ({
        name: context,
        state: STATES[state] ?? 'failed',
        summary: description,
        url: target_url,
      })),
    ]
  }

  async #checkRuns(head: string): Promise<Check[]> {
    const path = `${this.#repo}/commits/${head}/check-runs`
    const found = await this.#api.all(path, shape.CheckRun, { of: 'checks', under: 'check_runs' })
    const runs = (await this.#workflowRuns(head).catch(absentIfHidden)) ?? []
    const inSuite = (id: number | null | undefined): Check[] =>
      found.filter(({ check_suite }) => check_suite?.id === id).map((run) => this.#fromCheckRun(run))
    const suites = new Set(runs.flatMap(({ check_suite_id }) => check_suite_id ?? []))
    return [
      ...found.filter(({ check_suite }) => !suites.has(check_suite?.id ?? -1)).map((run) => this.#fromCheckRun(run)),
      ...newestOfEach(runs).flatMap((run) => (run.check_suite_id ? withRun(inSuite(run.check_suite_id), run) : [])),
    ]
  }

  /** A fine-grained token cannot be given the right to read checks, but it can read Actions. */
  async #actionsJobs(head: string): Promise<Check[]> {
    const checks: Check[] = []
    for (const run of newestOfEach(await this.#workflowRuns(head))) {
      const path = `${this.#repo}/actions/runs/${run.id}/jobs`
      const jobs = await this.#api.all(path, shape.Job, { of: 'jobs', under: 'jobs' })
      const own = jobs.map((job) => ({ ...toCheck(job), readLog: () => this.#jobLog(job.id) }))
      checks.push(...withRun(own, run))
    }
    this.#api.note('The token may not read checks, so those of apps other than GitHub Actions are left out.')
    return checks
  }

  #workflowRuns(head_sha: string): Promise<Run[]> {
    const listing = { of: 'runs', under: 'workflow_runs', query: { head_sha } }
    return this.#api.all(`${this.#repo}/actions/runs`, shape.WorkflowRun, listing)
  }

  #fromCheckRun(run: Static<typeof shape.CheckRun>): Check {
    return {
      ...toCheck(run),
      summary: [run.output.title, run.output.summary].filter(Boolean).join('\n'),
      // A job of Actions has the id of its check run.
      readLog: run.app?.slug === 'github-actions' ? () => this.#jobLog(run.id) : undefined,
    }
  }

  /** What follows the last error is the job's cleaning up. */
  async #jobLog(id: number): Promise<string> {
    const log = await this.#api.log(`${this.#repo}/actions/jobs/${id}/logs`)
    const lastError = log.lastIndexOf('##[error]')
    return lastError < 0 ? log : log.slice(0, log.indexOf('\n', lastError) + 1 || undefined)
  }
}

/** An edit of the title runs a workflow again in a new check suite, and GitHub goes on listing the old suite's checks. */
function newestOfEach(runs: Run[]): Run[] {
  const oldestFirst = runs.toSorted((one, other) => one.id - other.id)
  return [...new Map(oldestFirst.map((run) => [`${run.workflow_id ?? run.id} ${run.event}`, run])).values()]
}

/** A run stands for its jobs while they do not exist: before it starts, between its stages, or when its file is invalid. */
function withRun(jobs: Check[], run: Run): Check[] {
  const own = toCheck({ ...run, name: run.name ?? `run ${run.id}` })
  const isBetweenStages = own.state === 'pending' && !jobs.some(({ state }) => state === 'pending')
  return jobs.length === 0 || isBetweenStages ? [...jobs, own] : jobs
}

function toCheck({ name, conclusion, html_url }: Static<typeof shape.Job>): Check {
  return { name, state: STATES[conclusion ?? 'pending'] ?? 'failed', url: html_url }
}
