import { createHash, randomUUID } from 'node:crypto'
import { renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { historyCache } from '../../files/cache-size.js'
import { namesIn } from '../../files/disk.js'
import { entryAt } from '../../files/stamps.js'
import { presentAmong } from '../../git/brought.js'
import { trackingPrefix } from '../../git/fetch.js'
import { listRemote } from '../../git/ls-remote.js'
import { branchRef, isValidRefName, listRefs } from '../../git/refs.js'
import { openRemote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import { type View, type ViewRef, writeView } from '../../git/serve.js'
import { following, knownTags } from '../../journal/following.js'
import { ORIGIN } from '../../operations/managed/purged.js'
import { servedMark } from '../../operations/managed/repack.js'
import { defineJob } from '../../tools/job.js'

const TRACKING = trackingPrefix(ORIGIN)
/** A request that began with an older view still finds it. */
const KEPT_MS = 15 * 60_000

/** The host's branches and tags, and the branch that its HEAD names. */
export interface HostRefs {
  refs: ViewRef[]
  head: string | undefined
}

/** What clients are shown of one repository. */
export interface Served extends View, HostRefs {
  /** Of the refs that the host listed. */
  digest: string
  commonDir: string
  objectFormat: string
}

export const digestOf = (value: unknown): string =>
  createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 32)

/** The clone's tracking refs and tags, under the names that the host has for them. */
async function refsHere(repo: Repository): Promise<Map<string, string>> {
  const refs = (await listRefs(repo, [TRACKING, 'refs/tags/'])).filter(({ symref }) => symref === '')
  return new Map(
    refs.map(({ name, id }) => [name.startsWith(TRACKING) ? branchRef(name.slice(TRACKING.length)) : name, id]),
  )
}

/** Asks the host for its refs. `known` is the digest of those that are served already. */
export const lookAtHost = defineJob({
  effect: 'request',
  async run({ known }: { known: string | undefined }, { repo }): Promise<{ host?: HostRefs; isBehind?: boolean }> {
    const { refs, defaultRef } = await listRemote(repo, await openRemote(repo, ORIGIN, 'fetch'))
    const host = { refs: [...refs].filter(([name]) => isValidRefName(name)), head: defaultRef }
    if (digestOf(host) === known) return {}
    const here = await refsHere(repo)
    const isGone = (name: string): boolean => name.startsWith('refs/heads/') && !refs.has(name)
    return { host, isBehind: host.refs.some(([name, id]) => here.get(name) !== id) || [...here.keys()].some(isGone) }
  },
})

/** Writes the view of the host's refs, or without them of the last that the clone knows. */
export const prepareView = defineJob({
  effect: 'request',
  async run({ host: given }: { host: HostRefs | undefined }, { repo, settings }): Promise<Served> {
    const { commonDir, objectFormat } = repo.layout
    const host = given ?? (await lastKnown(repo))
    const present = await presentAmong(
      repo,
      host.refs.map(([, id]) => id),
    )
    // One ref to a missing object would fail every clone. The host has replaced such a branch since it was asked.
    const here = host.refs.every(([, id]) => present.has(id)) ? undefined : await refsHere(repo)
    const refs = host.refs.flatMap(([name, id]): ViewRef[] => {
      const served = present.has(id) ? id : name.startsWith('refs/heads/') && here?.get(name)
      return served ? [[name, served]] : []
    })
    const head = host.head ?? branchRef(following.read(repo).branch ?? 'main')
    const root = historyCache(settings.cacheDir)
    const prefix = `view-${digestOf(commonDir)}-`
    const gitDir = join(root, prefix + digestOf([refs, head]))
    if (!entryAt(join(gitDir, 'HEAD'))) {
      const draft = `${gitDir}-${randomUUID()}`
      writeView(draft, refs, head, objectFormat)
      // Another replica may have been quicker.
      if (entryAt(join(gitDir, 'HEAD'))) rmSync(draft, { recursive: true })
      else {
        rmSync(gitDir, { recursive: true, force: true })
        renameSync(draft, gitDir)
      }
    }
    utimesSync(gitDir, new Date(), new Date())
    for (const name of namesIn(root).filter((one) => one.startsWith(prefix)))
      if ((entryAt(join(root, name))?.mtimeMs ?? 0) < Date.now() - KEPT_MS)
        rmSync(join(root, name), { recursive: true, force: true })
    if (!entryAt(servedMark(repo))) writeFileSync(servedMark(repo), '')
    const digest = given && !here ? digestOf(given) : ''
    return { gitDir, objects: join(commonDir, 'objects'), refs, head, digest, commonDir, objectFormat }
  },
})

/** A tag that was made in the clone is not among them. */
async function lastKnown(repo: Repository): Promise<HostRefs> {
  const branches = [...(await refsHere(repo))].filter(([name]) => name.startsWith('refs/heads/'))
  const [head] = await listRefs(repo, [`${TRACKING}HEAD`])
  return {
    refs: [...branches, ...Object.entries(knownTags.read(repo).remote ?? {})],
    head: head?.symref ? branchRef(head.symref.slice(TRACKING.length)) : undefined,
  }
}
