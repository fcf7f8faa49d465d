import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { LRUCache } from 'lru-cache'

type Environment = Record<string, string>

// Each line of input becomes one argument as it is: the shell expands and evaluates nothing.
const BECOME_PROGRAM = 'while IFS= read -r word; do set -- "$@" "$word"; done; [ $# -gt 0 ] && exec "$@"'
/** A shell reads a byte at a time. */
const MOST_BYTES = 2000

const waiting = new LRUCache<Environment, ChildProcessWithoutNullStreams>({
  max: 4,
  ttl: 60_000,
  ttlAutopurge: true,
  dispose: (child, _, reason) => reason === 'delete' || child.stdin.end(),
})

/**
 * Forking Node takes longer than most reads take git. So one process is forked ahead, while the previous git runs,
 * and becomes the next git with the same environment and folder. Undefined when none is ready.
 */
export function takeStandby(env: Environment, words: string[]): ChildProcessWithoutNullStreams | undefined {
  const input = `${words.join('\n')}\n`
  // Some shells drop or misread control characters.
  if (input.length > MOST_BYTES || words.some((word) => /\p{Cc}/u.test(word))) return undefined
  const child = waiting.get(env)
  waiting.delete(env)
  child?.stdin.end(input)
  return child
}

export function prepareStandby(env: Environment, cwd: string): void {
  if (waiting.has(env)) return
  const child = spawn('/bin/sh', ['-c', BECOME_PROGRAM], { cwd, env, detached: true })
  const forget = (): unknown => waiting.peek(env) === child && waiting.delete(env)
  child.on('error', forget).on('exit', forget)
  if (child.pid === undefined) return
  child.stdin.on('error', () => {})
  waiting.set(env, child)
}
