import { mkdirSync, renameSync } from 'node:fs'
import { rm } from 'node:fs/promises'
import { basename, dirname, join, relative } from 'node:path'
import { GatewayError, messageOf, systemErrorCode } from '../../errors.js'
import { realPath } from '../../files/paths.js'
import { entryAt } from '../../files/stamps.js'
import { checkout } from '../../git/checkout.js'
import { cloneInto } from '../../git/clone.js'
import { GITLINK_MODE, treeChanges } from '../../git/diff.js'
import { fetchRemote } from '../../git/fetch.js'
import { listSubmodules, type Submodule, serverOf, setRemoteUrl, submoduleUrl } from '../../git/files/gitmodules.js'
import { openRemote, withoutCredentials } from '../../git/remote.js'
import { openRepository } from '../../git/repository/open.js'
import type { Repository } from '../../git/repository/repository.js'
import { commitsBeyond } from '../../git/rev-list.js'
import { findCommit, headCommit, headOrEmptyTree } from '../../git/revisions.js'
import { readStatus } from '../../git/status.js'
import { updateRefs } from '../../git/update-ref.js'
import { following } from '../../journal/following.js'
import { takeLock, worktreeLockName } from '../../journal/locks.js'
import { listOperationIds } from '../../journal/operation-log.js'
import { journalPath } from '../../journal/storage.js'
import { oneLine } from '../../output/text.js'
import { ORIGIN } from './purged.js'

/** In a submodule: the commit at which the gateway left it. */
const PLACED = 'refs/mcp-gateway/placed'
const MOST_DEPTH = 5

interface Update {
  clone: Repository
  deadline: number
  paths: string[]
  problems: string[]
}

/** Brings each submodule of a managed clone, and theirs, to its recorded commit. The result says why any stayed behind. */
export async function updateSubmodules(clone: Repository, deadline: number): Promise<string[]> {
  const head = await headCommit(clone)
  if (!head) return []
  const update: Update = { clone, deadline, paths: [], problems: [] }
  await updateBelow(update, clone, head, 1)
  const { paths, problems } = update
  await following.update(clone, () => ({ submodules: { head, paths, problems } }))
  return problems
}

async function updateBelow(update: Update, parent: Repository, commit: string, depth: number): Promise<void> {
  for (const submodule of await listSubmodules(parent, commit)) {
    const top = join(parent.top, submodule.path)
    const path = relative(update.clone.top, top)
    try {
      if (depth > MOST_DEPTH) throw new GatewayError('too_large', `It is nested more than ${MOST_DEPTH} deep.`)
      await updateBelow(update, await updateOne(update, parent, submodule), submodule.commit, depth + 1)
    } catch (error) {
      parent.context.control.throwIfStopped()
      if (!(error instanceof GatewayError || systemErrorCode(error))) throw error
      update.problems.push(
        `${oneLine(path)}: ${withoutCredentials(messageOf(error)).replace(/\s+/g, ' ').slice(0, 300)}`,
      )
    }
    if (entryAt(join(top, '.git'))) update.paths.push(path)
  }
}

async function updateOne({ clone, deadline }: Update, parent: Repository, submodule: Submodule): Promise<Repository> {
  const { commit } = submodule
  const path = join(parent.top, submodule.path)
  if (realPath(path) !== path) throw new GatewayError('path_not_allowed', 'It lies behind a link.')
  const url = submoduleUrl(parent.settings.url ?? '', submodule.url)
  const credentials = serverOf(url) === serverOf(clone.settings.url ?? '') ? clone.settings.credentials : undefined
  const root = { path, name: submodule.path, granted: true, settings: { url, credentials } }
  const open = (): Promise<Repository> => openRepository(path, { ...clone.context, scope: [root] })
  const isNew = !entryAt(join(path, '.git'))
  const incoming = join(dirname(clone.root), '.incoming', `.submodules-of-${basename(clone.root)}`)
  if (isNew) await cloneInto(root, clone.context, incoming)
  let repo = await open()
  const head = await headCommit(repo)
  if (head !== commit || isNew) {
    if (repo.config.get('remote.origin.url') !== url) await setRemoteUrl(repo, ORIGIN, url)
    repo = await open()
    await requireCommit(repo, commit)
    const lock = await takeLock(repo, worktreeLockName(repo, repo.top), deadline)
    try {
      const departing = await departingSubmodules(repo, commit)
      const work = isNew ? undefined : ((await workInSubmodule(repo)) ?? (await workInDeparting(repo, departing)))
      if (work) throw new GatewayError('wrong_state', `It is held back: ${work}.`)
      await emptySubmodules(repo, departing)
      await checkout(repo, commit, true)
      await updateRefs(repo, [{ name: PLACED, after: commit }], 'scheduled fetch')
    } finally {
      lock.release()
    }
  }
  return repo
}

async function requireCommit(repo: Repository, commit: string): Promise<void> {
  // No branch need reach it, and most hosts then serve it by its id.
  for (const refspecs of [undefined, [commit]]) {
    if (await findCommit(repo, commit)) return
    await fetchRemote(repo, await openRemote(repo, ORIGIN, 'fetch'), { refspecs, prune: !refspecs })
  }
}

/** What of a caller's would be disturbed if a submodule moved. */
async function workInSubmodule(repo: Repository): Promise<string | undefined> {
  const { head, entries } = await readStatus(repo)
  if (entries.some(({ submodule }) => !submodule)) return 'it has uncommitted changes'
  const isMoved = head !== undefined && head !== (await findCommit(repo, PLACED))
  return isMoved && (await commitsBeyond(repo, [head], 'remotes')).length > 0 ? 'it has commits of its own' : undefined
}

/** What of a caller's would be lost with these submodules, or with theirs. */
export async function workInDeparting(parent: Repository, paths: string[]): Promise<string | undefined> {
  for (const path of paths.filter((name) => entryAt(join(parent.top, name, '.git')))) {
    const repo = await openRepository(join(parent.top, path), parent.context)
    const inner = (await listSubmodules(repo, await headOrEmptyTree(repo))).map((submodule) => submodule.path)
    const work =
      (await workInSubmodule(repo)) ??
      (listOperationIds(repo).length > 0 ? 'callers have written to it' : await workInDeparting(repo, inner))
    if (work) return `the submodule ${oneLine(path)} is to go, and ${work}`
  }
  return undefined
}

/** The submodules that the gateway filled and that a commit no longer has. Git would leave their files behind. */
export async function departingSubmodules(repo: Repository, commit: string): Promise<string[]> {
  if (!entryAt(join(repo.top, '.gitmodules'))) return []
  const departing: string[] = []
  for (const { path, oldMode, mode } of await treeChanges(repo, await headOrEmptyTree(repo), commit)) {
    const top = join(repo.top, path)
    if (oldMode !== GITLINK_MODE || mode === GITLINK_MODE || !entryAt(join(top, '.git'))?.isDirectory()) continue
    if (realPath(top) === top && (await findCommit(await openRepository(top, repo.context), PLACED)))
      departing.push(path)
  }
  return departing
}

/** Leaves each as the empty folder of a submodule that was never filled. */
export async function emptySubmodules(repo: Repository, paths: string[]): Promise<void> {
  const outgoing = journalPath(repo, 'outgoing')
  for (const top of paths.map((path) => join(repo.top, path))) {
    await rm(outgoing, { recursive: true, force: true })
    renameSync(top, outgoing)
    mkdirSync(top)
    await rm(outgoing, { recursive: true, force: true })
  }
}
