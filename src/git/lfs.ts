import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { GatewayError } from '../errors.js'
import { entryAt } from '../files/stamps.js'
import { configuredUpstream } from './branch.js'
import type { Launch } from './process/launch.js'
import { splitFields } from './process/records.js'
import { currentBranch, listRefs, type Ref, shortName } from './refs.js'
import { protocolOf, type Remote, withoutCredentials } from './remote.js'
import type { Repository, RunOptions } from './repository/repository.js'

const ENDPOINT_KEY = /^(lfs\.(push)?url|remote\..*\.lfs(push)?url)$/s

/** Before a push, as the pre-push hook would: without this the remote gets pointers to nothing. */
export function uploadLfsContent(repo: Repository, remote: Remote, commits: string[], storage?: string): Promise<void> {
  return runLfs(repo, remote, 'push', commits, storage)
}

/** The clone's own content. */
const lfsStorage = (commonDir: string): string => join(commonDir, 'lfs')
/** What sandboxes have uploaded. Their pushes send only from here, and so never someone's unpushed content. */
export const lfsUploads = (commonDir: string): string => join(commonDir, 'mcp-gateway/lfs-uploads')

export function lfsObjectPath(storage: string, oid: string): string {
  return join(storage, 'objects', oid.slice(0, 2), oid.slice(2, 4), oid)
}

/** The file with this content, if the clone has it or a sandbox has uploaded it. */
export function findLfsContent({ layout }: Repository, oid: string): string | undefined {
  return [lfsStorage, lfsUploads]
    .map((storage) => lfsObjectPath(storage(layout.commonDir), oid))
    .find((path) => entryAt(path)?.isFile())
}

/** The git that prints one file's content, which it first downloads to the empty folder `storage`. */
export async function lfsDownload(
  repo: Repository,
  remote: Remote,
  { oid, size, storage }: { oid: string; size: number; storage: string },
): Promise<Launch> {
  await requireOwnLfsServer(repo, remote)
  const input = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize ${size}\n`
  return repo.launch('lfs', ['smudge'], { ...optionsFor(remote, endpoints(repo, remote)[0] ?? '', storage), input })
}

/** After a fetch, so that checking out what it brought needs no network. `before` holds the earlier tracking refs. */
export async function downloadNewLfsContent(repo: Repository, remote: Remote, before: Ref[]): Promise<void> {
  if (!repo.settings.lfs) return
  const prefix = `refs/remotes/${remote.name}/`
  const tips = await listRefs(repo, [prefix])
  const upstream = configuredUpstream(repo, (await currentBranch(repo)) ?? '')
  // Asked for even when it has not moved, since an earlier download may have failed.
  const followed = tips.filter(
    ({ name }) => upstream?.remote === remote.name && name === prefix + shortName(upstream.ref),
  )
  await runLfs(
    repo,
    remote,
    'fetch',
    followed.map(({ id }) => id),
  )
  const known = new Set([...before, ...followed].map(({ id }) => id))
  const moved = new Set(tips.map(({ id }) => id).filter((id) => !known.has(id)))
  await runLfs(repo, remote, 'fetch', [...moved]).catch((error) => {
    if (!(error instanceof GatewayError) || error.code !== 'git_failed') throw error
    repo.context.note('The LFS content of another branch could not be downloaded: it will check out as pointers.')
  })
}

/** Whoever can commit can write `.lfsconfig`, and so could send the content anywhere. */
export async function requireOwnLfsServer(repo: Repository, remote: Remote): Promise<void> {
  if (!repo.settings.lfs) return
  const own = endpoints(repo, remote)
  const foreign = [...repo.config.possible, ...(await readLfsConfig(repo))].find(
    ({ key, value }) => ENDPOINT_KEY.test(key) && !own.includes(value.replace(/\/$/, '')),
  )
  if (!foreign) return
  throw new GatewayError(
    'unsafe_repository',
    `The repository sets ${foreign.key} to an LFS server other than its remote's. Remove that from .lfsconfig or ` +
      "the git configuration, or have the operator give that URL as the repository's lfs setting.",
  )
}

async function runLfs(
  repo: Repository,
  remote: Remote,
  verb: 'push' | 'fetch',
  refs: string[],
  storage?: string,
): Promise<void> {
  if (!repo.settings.lfs || refs.length === 0) return
  await requireOwnLfsServer(repo, remote)
  for (const url of endpoints(repo, remote)) {
    await repo.run('lfs', [verb, remote.name, ...refs], optionsFor(remote, url, storage)).catch((error) => {
      throw error instanceof GatewayError ? new GatewayError(error.code, withoutCredentials(error.message)) : error
    })
  }
}

/** The server is pinned as well as checked, since `.lfsconfig` can change in between. */
function optionsFor({ options }: Remote, url: string, storage: string | undefined): RunOptions {
  const overrides = [...(options.overrides ?? [])]
  overrides.push(['lfs.url', url], ['lfs.pushurl', url], ['lfs.skipdownloaderrors', 'false'])
  if (storage)
    overrides.push(
      ['lfs.storage', storage],
      ['lfs.allowincompletepush', 'false'],
      ['lfs.fetchinclude', ''],
      ['lfs.fetchexclude', ''],
    )
  return { ...options, overrides }
}

/** The operator's LFS server, or the one that git-lfs would derive from each address of the remote. */
function endpoints({ settings }: Repository, { urls, folders }: Remote): string[] {
  if (typeof settings.lfs === 'string') return [settings.lfs.replace(/\/$/, '')]
  if (folders.length > 0) return folders.map(({ layout }) => pathToFileURL(layout.gitDir).href)
  return urls.map((url) => (protocolOf(url) === 'ssh' ? url : url.replace(/(\.git)?\/*$/, '.git/info/lfs')))
}

/** Git-lfs takes the file from the working tree, else from the index, else from HEAD. */
async function readLfsConfig(repo: Repository): Promise<{ key: string; value: string }[]> {
  const file = join(repo.top, '.lfsconfig')
  const sources = entryAt(file)?.isFile() ? [`--file=${file}`] : ['--blob=:.lfsconfig', '--blob=HEAD:.lfsconfig']
  const lists = await Promise.all(
    sources.map((source) => repo.text('config', ['-z', '--list', '--no-includes', source], { okCodes: [1, 128] })),
  )
  return lists.flatMap(splitFields).map((pair) => {
    const [key = '', ...value] = pair.split('\n')
    return { key, value: value.join('\n') }
  })
}
