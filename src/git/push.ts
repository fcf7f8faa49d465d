import { GatewayError } from '../errors.js'
import { splitLines } from './process/records.js'
import { gitFailure } from './process/run.js'
import { type Remote, runAgainstRemote, withoutCredentials } from './remote.js'
import type { Repository } from './repository/repository.js'

export interface PushedRef {
  ref: string
  /** What the remote must hold, and what it is to hold. Null stands for nothing. */
  before: string | null
  after: string | null
  isForced: boolean
}

/** `summary` is git's own, such as `* [new branch]`. After `unknown`, only the remote can tell whether it arrived. */
export type RefAnswer =
  { kind: 'accepted'; summary: string } | { kind: 'moved' } | { kind: 'declined' | 'unknown'; reason: string }

export interface RemoteAnswer {
  refs: Map<string, RefAnswer>
  /** What the remote's hooks printed, a line each. */
  messages: string[]
}

/** Sets refs of a remote by id, so that exactly what was checked goes out. With `address`, no tracking ref moves. */
export async function pushRefs(
  repo: Repository,
  remote: Remote,
  refs: PushedRef[],
  { atomic = false, address }: { atomic?: boolean | undefined; address?: string | undefined },
): Promise<RemoteAnswer> {
  // Of several addresses, one may be behind the others.
  const leased = refs.filter(({ isForced }) => isForced || remote.urls.length === 1)
  const flags = [
    '--porcelain',
    ...(atomic && refs.length > 1 ? ['--atomic'] : []),
    ...leased.map(({ ref, before }) => `--force-with-lease=${ref}:${before ?? ''}`),
  ]
  const refspecs = refs.map(({ ref, after }) => `${after ?? ''}:${ref}`)
  const output = await runAgainstRemote(repo, 'push', remote, flags, refspecs, { okCodes: [1], address })
  const stderr = withoutCredentials(output.stderr)
  const answers = new Map<string, RefAnswer>()
  for (const [flag, refspec, summary] of splitLines(output.stdout).map((line) => line.split('\t'))) {
    const ref = refspec?.slice(refspec.indexOf(':') + 1)
    if (ref && summary && (flag === '!' || !answers.has(ref))) answers.set(ref, readAnswer(flag, summary))
  }
  if (refs.some(({ ref }) => !answers.has(ref)) || (output.code !== 0 && ![...answers.values()].some(isRefused)))
    throw gitFailure('push', { code: output.code, stderr })
  const messages = splitLines(stderr).flatMap((line) => /^remote: (.*\S)/.exec(line)?.[1] ?? [])
  // Gitea frames a refusal with empty lines of this kind.
  return { refs: answers, messages: messages.filter((line) => line !== 'error:') }
}

const isRefused = ({ kind }: RefAnswer): boolean => kind !== 'accepted'

function readAnswer(flag: string | undefined, summary: string): RefAnswer {
  if (flag !== '!') return { kind: 'accepted', summary: `${flag} ${summary}`.trim() }
  const [, verdict, reason = summary] = /^\[(.*?)\] \((.*)\)$/.exec(summary) ?? []
  if (verdict === 'rejected' && /^(stale info|fetch first|non-fast-forward)$/.test(reason)) return { kind: 'moved' }
  return { kind: verdict === 'remote failure' ? 'unknown' : 'declined', reason }
}

/** After a push git updates whatever the fetch refspecs map the branch to. */
export function requireHarmlessRefspecs(repo: Repository, remote: string): void {
  const hijacking = repo.config.all(`remote.${remote}.fetch`).find((refspec) => {
    const [source, destination = 'refs/remotes/'] = refspec.replace(/^\+/, '').split(':')
    return source !== destination && /^(refs\/heads\/|refs\/\*|(?!refs\/))/.test(destination)
  })
  if (hijacking)
    throw new GatewayError(
      'unsafe_repository',
      `The fetch refspec '${hijacking}' would let a push move local branches.`,
    )
}
