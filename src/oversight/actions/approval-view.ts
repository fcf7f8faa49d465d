import { readFileSync } from 'node:fs'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { isBlobMode, listBeyond } from '../../git/brought.js'
import { commitChanges, type FileDiff } from '../../git/diff.js'
import { findLfsContent } from '../../git/lfs.js'
import { listCommitIds, streamListed } from '../../git/log.js'
import { readBlobBytes } from '../../git/objects.js'
import type { Repository } from '../../git/repository/repository.js'
import { emptyTree, findCommit } from '../../git/revisions.js'
import { readTag } from '../../git/tag.js'
import type { Approval } from '../../journal/approvals.js'
import { type PatchItem, pagePatch } from '../../operations/reading/paged-patch.js'
import { wholeChange } from '../../operations/reading/whole-change.js'
import { keepVerbatim } from '../../output/verbatim.js'
import { parseRawDate } from '../../time.js'
import { optionalFlag, optionalText, RepoPath, text } from '../../tools/schemas.js'
import { scanObjects } from '../../writes/scan.js'
import { Id, requireApproval, viewOf } from './approvals.js'
import { defineAction } from './define.js'
import { PageNumber } from './shared.js'

const COMMITS_A_PAGE = 250
const MOST_DOWNLOADED_BYTES = 64 * 1024 ** 2

export interface CommitView {
  id: string
  parents: string[]
  author: string
  date: string
  committed: string
  subject: string
  message: string
}

export async function viewCommits(repo: Repository, ids: string[]): Promise<CommitView[]> {
  const views: CommitView[] = []
  for await (const batch of streamListed(repo, ids)) {
    for (const { id, parents, authorName, authorDate, committerTime, subject, message } of batch)
      views.push({
        id,
        parents: parents.split(' ').filter(Boolean),
        author: authorName,
        date: authorDate,
        committed: new Date(1000 * parseRawDate(committerTime).time).toISOString(),
        subject,
        message: message.trimEnd(),
      })
  }
  return views
}

function pageOfCommits(repo: Repository, ids: string[], page: number): Promise<CommitView[]> {
  // A list that fits on one page stands on every page of the diff.
  const start = ids.length > COMMITS_A_PAGE ? (page - 1) * COMMITS_A_PAGE : 0
  return viewCommits(repo, ids.slice(start, start + COMMITS_A_PAGE))
}

export async function commitChange(repo: Repository, commit: string): Promise<AsyncGenerator<PatchItem[]>> {
  return wholeChange(repo, (await findCommit(repo, `${commit}^`)) ?? emptyTree(repo), commit)
}

/** The annotated tags between a ref and its commit, as git stores them. */
async function tagsOf(repo: Repository, id: string, commit: string): Promise<string[]> {
  if (id === commit) return []
  const tag = await readTag(repo, id)
  return [tag.trimEnd(), ...(await tagsOf(repo, /^object (\w+)/.exec(tag)?.[1] ?? commit, commit))]
}

function droppedRange({ action, ref, tip }: Approval, head: string | undefined): string[] | undefined {
  if (!tip || (action !== 'replace' && action !== 'delete')) return undefined
  return [tip, '--not', ...(head ? [head] : [`--exclude=*/${ref.slice('refs/heads/'.length)}`, '--remotes'])]
}

/** Show all of a request, a page at a time: its commits, and its diff or one commit's. */
export const showApproval = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({
    repo_path: RepoPath,
    id: Id,
    page: PageNumber,
    commit: optionalText('One of its commits'),
    may_decide: optionalFlag('Set by the desk. Nothing that the request adds is masked then'),
  }),
  async run({ id, page = 1, commit: chosen, may_decide }, { repo, redactLines, note }) {
    const approval = requireApproval(repo, id)
    const [head, tip] = await Promise.all(
      [approval.commit, approval.tip].map(async (one) => (one ? findCommit(repo, one) : undefined)),
    )
    const isKept = Boolean(head) === Boolean(approval.commit) && Boolean(tip) === Boolean(approval.tip)
    if (!isKept) note('Its commits are no longer kept.')
    const list = async (revisions: string[] | undefined): Promise<string[]> =>
      isKept && revisions ? listCommitIds(repo, { revisions }) : []
    const [ids, droppedIds] = [
      await list(head ? [head, '--not', ...approval.bases] : undefined),
      await list(droppedRange(approval, head)),
    ]
    if (chosen !== undefined && !ids.includes(chosen))
      throw new GatewayError('not_found', 'That commit is not part of this approval.')
    const whole = isKept && head && wholeChange(repo, approval.bases[0] ?? emptyTree(repo), head, ids)
    const change = chosen ? await commitChange(repo, chosen) : whole
    const diff = change
      ? await pagePatch(change, { page, redactLines, isComplete: true, showsAdded: may_decide })
      : undefined
    const pages = Math.max(
      diff?.pages ?? 1,
      ...[ids, droppedIds].map(({ length }) => Math.ceil(length / COMMITS_A_PAGE)),
    )
    const added = {
      tags: isKept && head && approval.commit ? await tagsOf(repo, approval.commit, head) : [],
      commits: await pageOfCommits(repo, ids, page),
      diff: diff && { ...diff, pages },
    }
    return {
      approval: viewOf(repo, approval),
      head,
      pages,
      commit_count: ids.length,
      dropped_count: droppedIds.length,
      dropped: await pageOfCommits(repo, droppedIds, page),
      added: may_decide ? keepVerbatim(added) : added,
    }
  },
})

async function lfsFileAmong(
  repo: Repository,
  changes: FileDiff[],
  oid: string,
): Promise<{ path: string; bytes: Buffer }> {
  const blobs = changes.filter(({ mode }) => isBlobMode(mode))
  const finds = await scanObjects(
    repo,
    blobs.map(({ id }) => id),
  )
  const pointer = blobs.find(({ id }) => finds.get(id)?.some(({ what, text }) => what === 'pointer' && text === oid))
  const content = pointer && findLfsContent(repo, oid)
  if (!content) throw new GatewayError('not_found', 'That file is not part of this approval.')
  if ((entryAt(content)?.size ?? 0) > MOST_DOWNLOADED_BYTES)
    throw new GatewayError('too_large', `It is too large for a download. On the gateway's machine it is ${content}.`)
  return { path: pointer.path, bytes: readFileSync(content) }
}

/** Give the bytes of a file that a request adds, changes or deletes. They cannot be redacted, so it is for those who decide. */
export const downloadFromApproval = defineAction({
  effect: 'read',
  oversight: 'approve',
  input: Type.Object({ repo_path: RepoPath, id: Id, blob: text("The file's blob id") }),
  async run({ id, blob }, { repo }) {
    const { commit, bases } = requireApproval(repo, id)
    const commits = commit ? [...(await listBeyond(repo, [commit], bases.slice(0, 1))).commits.keys()] : []
    const changes = await commitChanges(repo, commits)
    const file = changes.find((change) => change.id === blob || change.oldId === blob)
    const { path, bytes } = file
      ? { path: file.path, bytes: await readBlobBytes(repo, blob) }
      : await lfsFileAmong(repo, changes, blob)
    return { path, content: keepVerbatim({ base64: bytes.toString('base64') }) }
  },
})
