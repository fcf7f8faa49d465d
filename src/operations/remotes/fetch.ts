import { GatewayError } from '../../errors.js'
import { foldersOf } from '../../files/paths.js'
import { type FetchOptions, fetchedNames, fetchRemote, markFetched, trackingPrefix } from '../../git/fetch.js'
import { downloadNewLfsContent } from '../../git/lfs.js'
import { listRemote } from '../../git/ls-remote.js'
import type { Ref } from '../../git/refs.js'
import { branchRef, listRefs, shortName } from '../../git/refs.js'
import { openRemote, type Remote } from '../../git/remote.js'
import type { Repository } from '../../git/repository/repository.js'
import type { Change } from '../../journal/changes.js'
import { differs } from '../../journal/changes.js'
import { applyChanges } from '../../journal/steps.js'
import { closeOvertaken } from '../../outgoing/approval.js'
import { listSome } from '../../output/text.js'
import type { Plan } from '../../writes/plan.js'
import { notePurged, ORIGIN } from '../managed/purged.js'

export interface FetchRequest extends FetchOptions {
  remote: string
}

/** Updates a remote's tracking refs and adds new tags. The result is git's report. */
export async function planFetch(repo: Repository, { remote: name, ...options }: FetchRequest): Promise<Plan<string>> {
  const remote = await openRemote(repo, name, 'fetch')
  const prefixes = [trackingPrefix(name), 'refs/tags/']
  return {
    changes: { fetches: prefixes },
    async apply(operation) {
      let before = await listRefs(repo, prefixes)
      const tracking = before.filter((ref) => ref.name.startsWith(trackingPrefix(name)))
      const alias = tracking.find(({ symref }) => symref !== '' && !symref.startsWith(trackingPrefix(name)))
      if (alias)
        throw new GatewayError(
          'unsafe_repository',
          `${alias.name} points at ${alias.symref}, which a fetch would then move.`,
        )
      const claimReported = async (text: string): Promise<void> => {
        const reported = fetchedNames(text)
        if (reported.size === 0) return
        const moves = refChanges(before, await listRefs(repo, prefixes))
        await operation.claim(moves.filter((move) => reported.has(shortName(move.name))))
        const branches = moves.filter((move) => move.name.startsWith(trackingPrefix(name)) && !options.refspecs?.length)
        const tips = branches.map(
          (move) => [branchRef(move.name.slice(trackingPrefix(name).length)), move.after] as const,
        )
        await closeOvertaken(repo, name, new Map(tips))
        if (!repo.settings.url || name !== ORIGIN) return
        for (const { name: ref, before: from, after: to } of moves)
          if (from && to && ref.startsWith(trackingPrefix(name))) await notePurged(repo, [from], to)
      }
      const fetch = (): Promise<string> =>
        fetchRemote(repo, remote, options).catch(async (error) => {
          // Git updates the refs that it can, and reports them with its error.
          if (error instanceof GatewayError && error.code === 'git_failed') await claimReported(error.message)
          throw error
        })
      const text = await fetch().catch(async (error) => {
        const isAboutRefs = error?.code === 'git_failed' && error.message.includes(trackingPrefix(name))
        const stale = isAboutRefs ? await refsInTheWay(repo, remote, tracking) : []
        if (stale.length === 0) throw error
        await applyChanges(operation, refChanges(stale, []), 'fetch')
        const names = listSome(stale.map((ref) => shortName(ref.name)))
        repo.context.note(`Dropped ${names}, which the remote no longer has, to make way for its new branches.`)
        before = await listRefs(repo, prefixes)
        // A second fetch reports only what the first could not bring.
        const first = error.message.split('\n').filter((line: string) => fetchedNames(line).size > 0)
        return [await fetch(), ...first.map((line: string) => line.trim())].join('\n')
      })
      await claimReported(text)
      await downloadNewLfsContent(repo, remote, tracking)
      markFetched(repo)
      return text
    },
  }
}

/** A ref cannot be a folder of refs too, so an old `feat/x` keeps a new `feat` out, and the reverse. */
async function refsInTheWay(repo: Repository, remote: Remote, tracking: Ref[]): Promise<Ref[]> {
  const branches = new Set([...(await listRemote(repo, remote, ['refs/heads/*'])).refs.keys()].map(shortName))
  const folders = new Set([...branches].flatMap(foldersOf))
  return tracking.filter(({ name }) => {
    const branch = name.slice(trackingPrefix(remote.name).length)
    return folders.has(branch) || foldersOf(branch).some((folder) => branches.has(folder))
  })
}

function refChanges(before: Ref[], after: Ref[]): Change<'ref'>[] {
  const idsOf = (refs: Ref[]): Map<string, string> =>
    new Map(refs.filter(({ symref }) => symref === '').map(({ name, id }) => [name, id]))
  const [old, now] = [idsOf(before), idsOf(after)]
  return [...new Set([...old.keys(), ...now.keys()])]
    .map((name): Change<'ref'> => ({ kind: 'ref', name, before: old.get(name) ?? null, after: now.get(name) ?? null }))
    .filter(differs)
}
