import { type Beyond, listBeyond, presentAmong, type Touch, touchesOf } from '../git/brought.js'
import { fetchRemote, trackingPrefix } from '../git/fetch.js'
import { type Advertised, listPushTargets } from '../git/ls-remote.js'
import { isAncestor } from '../git/merge.js'
import { branchRef, listRefs, shortName } from '../git/refs.js'
import { openRemote, type Remote } from '../git/remote.js'
import type { Repository } from '../git/repository/repository.js'
import { commitsBeyond } from '../git/rev-list.js'
import { findCommit } from '../git/revisions.js'
import type { Approval } from '../journal/approvals.js'
import { following } from '../journal/following.js'

/** What a caller asks of one ref of a remote. */
export interface Wanted {
  ref: string
  /** Null deletes it. */
  after: string | null
  /** Whether the caller means to take commits off the branch. */
  force: boolean
  /** What the caller saw there, if it goes out only over that. */
  expected?: string | null | undefined
  /** The local ref that it comes from. */
  source?: string | undefined
}

export interface Update extends Wanted {
  action: Approval['action']
  /** What the remote has there now. */
  before: string | null
  /** The commit that `after` is or leads to. */
  commit: string | undefined
  /** Those that the remote lacks, newest first. For a merge on the host, those that its base lacks. */
  commits: string[]
  pull?: Approval['pull']
}

/** Objects that a client has sent, and that are not in the repository yet. */
export interface Quarantine {
  /** The repository with them. */
  repo: Repository
  ids: Set<string>
  /** Their size, inflated. */
  bytes: number
}

/** What one push brings. Every step of the gate, the approval and the record read it, and exactly its ids are sent. */
export interface Brought extends Beyond {
  /** With the quarantine's objects, if there is one. */
  repo: Repository
  remote: Pick<Remote, 'name' | 'folders'>
  updates: Update[]
  atomic: boolean
  touches: Map<string, Touch[]>
  advertised: Advertised
  /** The remote's tips that are here. */
  known: string[]
  /** Where the tracking refs are of those branches that the remote has moved since. */
  overtaken: string[]
  quarantine?: Quarantine | undefined
  /** The remote's default branch, and the one that a managed clone follows. */
  trunkRefs: string[]
  /** Their tips, which this fetches if need be. */
  trunks(): Promise<string[]>
}

export interface Shipment {
  wanted: Wanted[]
  /** All refs go, or none. */
  atomic?: boolean | undefined
  quarantine?: Quarantine | undefined
}

/** Asks the remote how it stands. Tracking refs only hint at what is worth fetching: a caller can put anything there. */
export async function workOutBrought(home: Repository, remote: Remote, shipment: Shipment): Promise<Brought> {
  const { wanted, quarantine, atomic = false } = shipment
  const repo = quarantine?.repo ?? home
  const prefix = trackingPrefix(remote.name)
  const [targets, tracking] = await Promise.all([listPushTargets(home, remote), listRefs(home, [prefix])])
  const [advertised] = targets as [Advertised]
  const { refs, defaultRef } = advertised
  const everywhere = [...refs].filter(
    ([name, id]) => !refs.has(`${name}^{}`) && targets.every((target) => target.refs.get(name) === id),
  )
  const present = new Map(tracking.map(({ id }) => [id, 'commit']))
  const lookFor = async (ids: string[]): Promise<void> => {
    for (const [id, type] of await presentAmong(
      home,
      ids.filter((one) => !present.has(one)),
    ))
      present.set(id, type)
  }
  const tipsUnder = (prefix: string): string[] =>
    everywhere.flatMap(([name, id]) => (name.startsWith(prefix) ? id : []))
  await lookFor([...tipsUnder('refs/heads/'), ...wanted.flatMap(({ ref }) => refs.get(ref) ?? [])])
  const fetch = async (names: string[]): Promise<boolean> => {
    const missing = [...new Set(names)].filter((name) => refs.has(name) && !present.has(refs.get(name) ?? ''))
    if (missing.length === 0) return false
    await fetchRemote(home, await openRemote(home, remote.name, 'fetch'), { refspecs: [], objectsOf: missing })
    await lookFor(missing.flatMap((name) => refs.get(name) ?? []))
    return true
  }
  const known = (): string[] => tipsUnder('refs/').filter((id) => present.get(id) === 'commit')
  const trunkRefs = trunkRefsOf(home, defaultRef)

  await fetch(wanted.filter(({ force, ref }) => force && ref.startsWith('refs/heads/')).map(({ ref }) => ref))
  const named = wanted.flatMap(({ ref, after }) => (after && after !== refs.get(ref) ? after : []))
  // A client can name an object that nobody has, which must fail only its own ref.
  const unsent = named.filter((id) => quarantine && !quarantine.ids.has(id))
  const here = await presentAmong(home, unsent)
  const tips = named.filter((id) => here.has(id) || !unsent.includes(id))
  const lastFollowed = home.settings.url && branchRef(following.read(home).branch ?? '')
  const moved = tracking
    .map(({ name, id, symref }) => ({ ref: branchRef(name.slice(prefix.length)), id, symref }))
    // A deleted branch purges nothing, but the one that a managed clone follows may have been renamed.
    .map((one) => (one.ref === lastFollowed && !refs.has(one.ref) ? { ...one, ref: defaultRef ?? '' } : one))
    .filter(({ ref, id, symref }) => symref === '' && refs.has(ref) && refs.get(ref) !== id)
  const unseen = [...moved.map(({ ref }) => ref), ...trunkRefs].filter((ref) => !present.has(refs.get(ref) ?? ''))
  if (tips.length > 0 && unseen.some((ref) => refs.has(ref))) {
    // Without the newer tips, all that lies below them would count as brought.
    const [lacking, untracked] = await Promise.all([
      commitsBeyond(repo, tips, { commits: known() }),
      commitsBeyond(repo, tips, { remote: remote.name }),
    ])
    const own = new Set(tracking.length > 0 ? untracked : [])
    if (lacking.some((id) => !own.has(id))) await fetch(unseen)
  }
  let beyond = await listBeyond(repo, tips, known())
  // Reading a thousand tags costs more than the rest of a small push, so they count only when there is a sign of them.
  const tagged = tipsUnder('refs/tags/')
  if (tagged.some((id) => beyond.commits.has(id)) || (quarantine && unsentOf(beyond, quarantine).length > 0)) {
    await lookFor(tagged)
    beyond = await listBeyond(repo, tips, known())
  }
  const updates: Update[] = []
  for (const one of wanted) updates.push(await updateOf(repo, one, refs.get(one.ref) ?? null, beyond, present))
  return {
    ...beyond,
    repo,
    remote,
    updates,
    atomic,
    touches: await touchesOf(repo, [...beyond.commits.keys()]),
    advertised,
    known: known(),
    overtaken: moved.map(({ id }) => id),
    quarantine,
    trunkRefs,
    async trunks() {
      await fetch(trunkRefs)
      return trunkRefs.flatMap((ref) => refs.get(ref) ?? []).filter((id) => present.has(id))
    },
  }
}

function trunkRefsOf({ settings }: Repository, defaultRef: string | undefined): string[] {
  const followed = settings.url && settings.branch && branchRef(settings.branch)
  return [...new Set([defaultRef, followed || undefined])].filter((ref) => ref !== undefined)
}

/** What a client's push needs and its pack lacks. It leaves out whatever the remote's branches and tags reach. */
export function unsentOf({ commits, objects }: Beyond, quarantine: Quarantine): string[] {
  return [...commits.keys(), ...objects].filter((id) => !quarantine.ids.has(id))
}

async function updateOf(
  repo: Repository,
  wanted: Wanted,
  before: string | null,
  { commits: graph }: Beyond,
  present: Map<string, string>,
): Promise<Update> {
  const { after } = wanted
  const commit = after === null ? undefined : graph.has(after) ? after : await findCommit(repo, after)
  const reached = new Set(commit ? [commit] : [])
  for (const id of reached) for (const parent of graph.get(id) ?? []) reached.add(parent)
  const commits = [...graph.keys()].filter((id) => reached.has(id))
  const isForward =
    before === null ||
    reached.has(before) ||
    (commit !== undefined && present.get(before) === 'commit' && (await isAncestor(repo, before, commit)))
  return { ...wanted, action: after === null ? 'delete' : isForward ? 'push' : 'replace', before, commit, commits }
}

/**
 * A merge on the host brings no object, since the host has them all. `tips` are those of its base and then of the
 * default branch, if its commits were fetched.
 */
export async function broughtByMerge(
  repo: Repository,
  remote: string,
  merge: Pick<Update, 'ref' | 'before' | 'expected' | 'pull'> & { after: string },
  { defaultRef, tips }: { defaultRef: string; tips: string[] },
): Promise<Brought> {
  const { ref, before, after } = merge
  const beyond = async (commits: string[]): Promise<string[]> =>
    tips.length > 0 ? commitsBeyond(repo, [after], { commits }) : []
  const commits = await beyond(tips.slice(0, 1))
  return {
    repo,
    remote: { name: remote, folders: [] },
    updates: [{ ...merge, action: 'merge', force: false, commit: after, commits }],
    atomic: false,
    commits: new Map(),
    objects: new Set(),
    // What the default branch has already is only caught up with.
    touches: await touchesOf(repo, tips.length > 1 ? await beyond(tips) : commits),
    advertised: { refs: new Map(before ? [[ref, before]] : []), defaultRef },
    known: tips,
    overtaken: [],
    trunkRefs: trunkRefsOf(repo, defaultRef),
    trunks: async () => tips,
  }
}

/** `'topic' on origin` */
export function nameOnRemote({ remote }: Brought, { ref }: Wanted): string {
  return `'${shortName(ref)}' on ${remote.name}`
}
