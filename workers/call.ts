import { recover } from '../src/journal/recovery.js'
import { markUsed } from '../src/journal/worktree-use.js'
import { noteStaleness } from '../src/operations/managed/standing.js'
import { withAppCredential } from '../src/operations/remotes/app-credential.js'
import { prettyJson } from '../src/output/fit-json.js'
import { TASKS } from '../src/repositories/tasks/index.js'
import type { Text } from '../src/tools/define.js'
import { type AnyJob, type Job, type WriteJob, writesRepository } from '../src/tools/job.js'
import { isLater, type Later } from '../src/tools/later.js'
import { withNextStep } from '../src/tools/next-steps.js'
import { findTool } from '../src/tools/table.js'
import type { Answer, Failure, Located, Outcome, Task, Work } from '../src/tools/task.js'
import type { PromptContent } from '../src/tools/tool.js'
import { CallState, redactor, settings } from './call-state.js'
import { diagnose } from './diagnose.js'
import {
  hideHostPaths,
  presentEnvelope,
  presentJson,
  presentPrompt,
  presentResource,
  presentView,
} from './present-json.js'
import { presentMessage, presentText } from './present-text.js'
import { sharedAs } from './shared-fetch.js'
import { lockNameFor, runWriteJob } from './write.js'

/** One call, from opening the repository to the answer that the caller gets. */
export const run = (task: Task): Promise<Outcome<Answer | Later>> => attempt(task, answer)

/** Only finds a write's repository, so that the main thread can queue it without holding a worker. */
export const locate = (task: Task): Promise<Outcome<Located>> =>
  attempt(task, async (call) => ({
    kind: 'located',
    lock: lockNameFor(call.job as WriteJob<Task['args'], unknown>, call, call.context().repo),
    sharedAs: await sharedAs(call, call.context().repo),
  }))

async function attempt<Result>(
  task: Task,
  act: (call: CallState) => Promise<Result>,
): Promise<Outcome<Result | Failure>> {
  const job = await jobFor(task.work)
  if (!job) throw new Error(`The worker has no job ${task.name}`)
  const call = new CallState(
    { ...task, scope: task.scope.map(withAppCredential) },
    job as Job,
    task.work.kind === 'tool' ? findTool(task.work.key) : undefined,
  )
  try {
    const repo = await call.open()
    if (repo && settings.idleWorktreeSeconds !== undefined) markUsed(repo, settings.idleWorktreeSeconds)
    return { answer: await act(call), trace: call.trace }
  } catch (error) {
    return { answer: await failure(error, call), trace: call.trace }
  }
}

async function jobFor({ kind, key }: Work): Promise<AnyJob | undefined> {
  const among = (jobs: Record<string, AnyJob>): AnyJob | undefined => jobs[key]
  switch (kind) {
    case 'tool':
      return findTool(key)?.declaration
    case 'task':
      return among(TASKS)
    // Most processes never need these two.
    case 'git':
      return among((await import('../src/smart-http/jobs/index.js')).GIT_JOBS)
    case 'oversight':
      return among((await import('../src/oversight/actions/index.js')).OVERSIGHT)
  }
}

async function answer(call: CallState): Promise<Answer | Later> {
  const { task, job, repo } = call
  if (!writesRepository(job)) {
    if (repo && task.mayRecover) await recover(repo)
    // What the host says does not depend on how fresh the clone is.
    if (repo && call.tool && !call.tool.needsForge) {
      const earlier = call.notes.size
      await noteStaleness(repo)
      call.staleness = [...call.notes].slice(earlier)
    }
    const result = await job.run(task.args, call.context())
    return isLater(result) ? result : present(result, call)
  }
  const written = await runWriteJob(job, call)
  if ('result' in written) return present(written.result, call)
  const { confirm, digest } = written
  return { kind: 'preview', text: await presentMessage(confirm.preview, call), digest, defaults: confirm.args }
}

async function present(result: unknown, call: CallState): Promise<Answer> {
  const json = (value: object, structured: boolean): Answer => ({
    kind: 'result',
    text: prettyJson(value),
    structured: structured ? { ...value } : undefined,
  })
  if (call.task.work.kind === 'oversight') return { kind: 'result', text: '', structured: presentView(result, call) }
  // The gateway reads the results of its own jobs itself.
  if (!call.tool)
    return typeof result === 'string'
      ? { kind: 'result', text: redactor.text(result) }
      : { kind: 'result', text: '', structured: { ...(result as object) } }
  switch (call.tool.format) {
    case 'text':
      return { kind: 'result', text: await presentText(result as Text, call) }
    case 'json':
      return json(presentJson(result as object, call), true)
    case 'envelope':
      return json(presentEnvelope(result as object, call), settings.structuredTelemetry)
    case 'resource':
      return { kind: 'result', text: presentResource(result as object, call) }
    case 'prompt':
      return { kind: 'result', text: presentPrompt(result as PromptContent, call) }
  }
}

async function failure(thrown: unknown, call: CallState): Promise<Failure> {
  const { control } = call.git
  const error = control.stopped ? control.stopReason() : thrown
  // Remarks are about a result that did not come.
  call.notes.clear()
  call.limits.length = 0
  const known = diagnose(error, call)
  if (!known) {
    return { kind: 'failure', code: 'internal', text: '', detail: error instanceof Error ? error.stack : String(error) }
  }
  const { errorText, hidesHostPaths } = call.tool ?? {}
  const message = withNextStep(errorText?.(known) ?? known.message, known.next, call.task.tools)
  // What is missing from a stale clone may well exist.
  const whole = [message, ...(known.code === 'not_found' ? call.staleness : [])].join('\nNote: ')
  const text = await presentMessage(hidesHostPaths ? hideHostPaths(whole) : whole, call)
  return { kind: 'failure', code: known.code, text }
}
