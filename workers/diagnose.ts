import { GatewayError, messageOf, systemErrorCode } from '../src/errors.js'
import { diskSpace } from '../src/files/disk.js'
import { targetOf } from '../src/files/stamps.js'
import { explainMissingContent } from '../src/git/lazy-fetch.js'
import type { CallState } from './call-state.js'

/** A failed write gives back the little that it took, so a full disk seldom shows as exactly full. */
const FULL_BELOW_BYTES = 1024 * 1024

/** What the caller is told of a failure, or undefined for an unexpected exception. */
export function diagnose(error: unknown, { repo, task, job, git }: CallState): GatewayError | undefined {
  const reported = systemErrorCode(error) ? new GatewayError('io_failed', `io error: ${messageOf(error)}`) : error
  const known = reported instanceof GatewayError ? reported : undefined
  if (!task.target || git.control.stopped) return known
  // Git and the file system name only the step that failed, which can be any.
  const isGone = repo ? !targetOf(repo.layout.commonDir) : known?.message.includes('current working directory')
  if (isGone) {
    return new GatewayError('not_a_repository', `'${task.target.shownAs}' was moved or deleted during the call.`)
  }
  const explained = repo && known && explainMissingContent(repo, known)
  if (explained && explained !== known) return explained
  const mayBeDisk = known?.code === 'io_failed' || known?.code === 'git_failed'
  if (!repo || !mayBeDisk || job.effect === 'read' || !isFull(repo.layout.commonDir)) return known
  const text = `${known.message}\nThe repository's disk is full. Have the operator make room`
  return git.control.writing
    ? new GatewayError('io_failed', `${text}.`, 'see-log')
    : new GatewayError('io_failed', `${text}, then retry.`)
}

function isFull(path: string): boolean {
  return (diskSpace(path)?.free ?? Number.POSITIVE_INFINITY) < FULL_BELOW_BYTES
}
