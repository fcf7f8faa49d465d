import { readFileSync } from 'node:fs'
import { GatewayError } from '../../errors.js'

const LOOK_EVERY_MS = 25
const MEGABYTE = 1024 * 1024
/** These hold a table of every object in the repository, so they get a multiple of the limit. */
const WHOLE_REPOSITORY = ['clone', 'fetch', 'push', 'gc', 'pack-objects', 'upload-pack', 'index-pack', 'commit-graph']
const WHOLE_REPOSITORY_FACTOR = 8

/** Git was ended for its memory. Unlike other failures, the same input always causes it. */
export class OutOfMemory extends GatewayError {
  constructor(command: string, limit: number) {
    super(
      'too_large',
      `git ${command} needed more than ${Math.round(limit / MEGABYTE)} MB of memory and was ended. The usual cause is ` +
        'a very large file: name other paths, or have the operator raise --max-git-memory-bytes.',
    )
  }
}

export function memoryLimitOf(command: string, setting: number): number {
  return WHOLE_REPOSITORY.includes(command) ? WHOLE_REPOSITORY_FACTOR * setting : setting
}

/**
 * Calls `onExcess` once this git, or a git that it started, holds more than `limit`. Returns what ends the watch.
 * Node cannot set a child's resource limits, and a wrapper that does would add a program start to every git.
 */
export function watchMemory(pid: number, limit: number, onExcess: () => void): () => void {
  const timer = setInterval(() => largestGit(String(pid)) > limit && onExcess(), LOOK_EVERY_MS).unref()
  return () => clearInterval(timer)
}

/** Mapped packs do not count, since the kernel can drop them. Nor do the hooks and filters that an operator allows. */
function largestGit(pid: string): number {
  const status = readProc(`${pid}/status`)
  const kilobytes = status.startsWith('Name:\tgit') ? Number(/^RssAnon:\s+(\d+)/m.exec(status)?.[1] ?? 0) : 0
  const children = readProc(`${pid}/task/${pid}/children`).match(/\d+/g) ?? []
  return Math.max(1024 * kilobytes, ...children.map(largestGit))
}

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'latin1')
  } catch {
    // The process has ended, or this is not Linux.
    return ''
  }
}
