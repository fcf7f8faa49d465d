import type { Api } from './api.js'
import { absentIfHidden } from './failures.js'
import type { Check } from './forge.js'
import * as shape from './gitlab-shapes.js'

/** Pipelines that trigger others are followed until this many were read. */
const MOST_PIPELINES = 30
const STATES: Record<string, Check['state']> = {
  success: 'passed',
  failed: 'failed',
  canceled: 'failed',
  skipped: 'skipped',
  manual: 'blocked',
}
/** What folds a log in the browser, and the time and stream that a runner puts before each line. */
const LOG_MARKUP = /section_(?:start|end):\d+:[^\r\n]*\r|^\d{4}-\d\d-\d\dT[\d:.]+Z [\da-f]{2}[OE][ +]/gm

/** The jobs of a merge request's pipeline and of those that it triggers, and the statuses from outside. */
export async function gitlabChecks(api: Api, project: string, request: shape.MergeRequest): Promise<Check[]> {
  const { sha: head, head_pipeline: pipeline } = request
  const isCurrent = pipeline && (await testsHead(api, pipeline, head))
  const checks = isCurrent ? await jobsOf(api, pipeline, { left: MOST_PIPELINES }) : []
  const statuses = await api.all(`${project}/repository/commits/${head}/statuses`, shape.Job, { of: 'statuses' })
  return [...checks, ...statuses.filter(({ name }) => !checks.some((check) => check.name === name)).map(toCheck)]
}

/** After a push the pipeline is still the old head's. One that runs on the merged result has the head as a parent. */
async function testsHead(api: Api, pipeline: shape.Pipeline, head: string | null | undefined): Promise<boolean> {
  if (pipeline.sha === head) return true
  if (!/^refs\/merge-requests\/\d+\/(merge|train)$/.test(pipeline.ref)) return false
  const path = `/projects/${pipeline.project_id}/repository/commits/${encodeURIComponent(pipeline.sha)}`
  const commit = await api.get(path, shape.Commit).catch(absentIfHidden)
  return commit?.parent_ids.includes(head ?? '') === true
}

async function jobsOf(api: Api, pipeline: shape.Triggered, budget: { left: number }): Promise<Check[]> {
  // That of a fork runs in the fork.
  const project = `/projects/${pipeline.project_id}`
  const path = `${project}/pipelines/${pipeline.id}`
  const checks: Check[] = (await api.all(`${path}/jobs`, shape.Job, { of: 'jobs' })).map((job) => ({
    ...toCheck(job),
    readLog: async () => (await api.log(`${project}/jobs/${job.id}/trace`)).replace(LOG_MARKUP, ''),
  }))
  for (const bridge of await api.all(`${path}/bridges`, shape.Bridge, { of: 'bridges' })) {
    // A trigger job succeeds as soon as its pipeline exists.
    const { downstream_pipeline: next, name, allow_failure } = bridge
    // Another project's jobs and logs are not this caller's to read, so only its outcome is given.
    const isChild = next && (next.project_id ?? pipeline.project_id) === pipeline.project_id && --budget.left > 0
    const jobs = isChild && (await jobsOf(api, { ...next, project_id: pipeline.project_id }, budget))
    if (!jobs) checks.push(toCheck({ ...bridge, ...next }))
    for (const job of jobs || [])
      checks.push({ ...job, name: `${name} / ${job.name}`, mayFail: job.mayFail || allow_failure === true })
  }
  // One whose file is invalid has no jobs.
  return checks.length > 0 ? checks : [toCheck({ ...pipeline, name: 'pipeline', description: pipeline.yaml_errors })]
}

function toCheck({ name, status, allow_failure, description, failure_reason, web_url, target_url }: shape.Job): Check {
  const remarks = [description, failure_reason, status === 'failed' && allow_failure && 'allowed to fail']
  return {
    name,
    // A manual job holds its pipeline up unless it may fail.
    state: status === 'manual' && allow_failure ? 'skipped' : (STATES[status] ?? 'pending'),
    mayFail: allow_failure === true,
    summary: remarks.filter(Boolean).join(', '),
    url: web_url ?? target_url,
  }
}
