import { GatewayError } from '../errors.js'
import { splitLines } from './process/records.js'
import { type Remote, runAgainstRemote } from './remote.js'
import type { Repository } from './repository/repository.js'

/** What a remote has now. What an annotated tag leads to stands under its name with `^{}`. */
export interface Advertised {
  refs: Map<string, string>
  /** The branch that its HEAD names. */
  defaultRef: string | undefined
}

const BRANCHES_AND_TAGS = ['refs/heads/*', 'refs/tags/*']

/** The refs that match these names or patterns. */
export async function listRemote(
  repo: Repository,
  remote: Remote,
  patterns = BRANCHES_AND_TAGS,
  address?: string,
): Promise<Advertised> {
  const { stdout } = await runAgainstRemote(repo, 'ls-remote', remote, ['--symref'], ['HEAD', ...patterns], {
    address,
    // Git matches these patterns itself, so version 2 would bring the same refs with one more request.
    overrides: [['protocol.version', '0']],
  })
  const refs = new Map<string, string>()
  let defaultRef: string | undefined
  for (const [value = '', name = ''] of splitLines(stdout).map((line) => line.split('\t'))) {
    // Git matches a pattern against the end of a name, so `refs/x/refs/heads/y` is listed too.
    if (/^refs\/(heads|tags)\//.test(name) && !value.startsWith('ref: ')) refs.set(name, value)
    else if (name === 'HEAD' && value.startsWith('ref: ')) defaultRef = value.slice('ref: '.length)
  }
  return { refs, defaultRef }
}

/** The branches and tags at each place that a push goes to, which need not be where a fetch comes from. */
export async function listPushTargets(repo: Repository, remote: Remote): Promise<Advertised[]> {
  const isRedirected = repo.config.entries.some(({ key }) =>
    /^(remote\..*\.pushurl|url\..*\.pushinsteadof)$/s.test(key),
  )
  if (!isRedirected && remote.urls.length === 1) return [await listRemote(repo, remote)]
  const targets: Advertised[] = []
  for (const url of remote.urls) {
    if ((await repo.text('ls-remote', ['--get-url', '--', url], remote.options)) !== `${url}\n`)
      throw new GatewayError(
        'unsafe_repository',
        `The push address of '${remote.name}' is rewritten twice. Simplify it.`,
      )
    targets.push(await listRemote(repo, remote, BRANCHES_AND_TAGS, url))
  }
  return targets
}

export async function lookAtRemote(
  repo: Repository,
  remote: Remote,
  ref: string,
): Promise<{ tip: string | undefined }> {
  return { tip: (await listRemote(repo, remote, [ref])).refs.get(ref) }
}
