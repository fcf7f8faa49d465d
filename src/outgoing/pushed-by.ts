import { presentAmong } from '../git/brought.js'
import { trackingPrefix } from '../git/fetch.js'
import { type Commit, streamListed } from '../git/log.js'
import { branchRef } from '../git/refs.js'
import type { Repository } from '../git/repository/repository.js'
import { commitsBeyond } from '../git/rev-list.js'
import { ofKind } from '../journal/changes.js'
import { type OperationRecord, readOperations, type Sent } from '../journal/operation-log.js'

/** What an operation changed on a remote. One of format 1 shows it only in the tracking ref that it moved. */
export function pushesOf({ sent, pushes = [], changes, status }: OperationRecord): Sent[] {
  if (sent || status !== 'done') return sent ?? []
  return pushes.flatMap((branch) =>
    ofKind(changes, 'ref').flatMap(({ name, before, after }) => {
      const remote = name.slice('refs/remotes/'.length, -branch.length - 1)
      return name === trackingPrefix(remote) + branch ? [{ remote, ref: branchRef(branch), before, after }] : []
    }),
  )
}

/** What a principal's pushes and merges put on a ref and `keeping` lacks, as far as the operation log goes back. */
export async function pushedBy(
  repo: Repository,
  principal: string,
  remote: string,
  ref: string,
  keeping: string[],
): Promise<Commit[]> {
  const runs: { before: string | null; after: string }[] = []
  const carried = new Set<string>()
  const records = [...readOperations(repo)]
  const tips = new Set(
    records.flatMap((record) => (record.principal === principal ? pushesOf(record) : [])).map(({ after }) => after),
  )
  for (const record of records) {
    // To have the host merge what one has pushed is as good as to push the result.
    const moves: Sent[] = record.merged && tips.has(record.merged.head) ? [record.merged] : pushesOf(record)
    for (const sent of moves) {
      for (const id of sent.carried ?? []) carried.add(id)
      if (record.principal !== principal || sent.remote !== remote || sent.ref !== ref || sent.after === null) continue
      const later = runs.at(-1)
      if (later?.before === sent.after) later.before = sent.before
      else runs.push({ before: sent.before, after: sent.after })
    }
  }
  const present = await presentAmong(
    repo,
    runs.flatMap(({ before }) => before ?? []),
  )
  const own: string[][] = []
  for (const { before, after } of runs) {
    // Without what the ref held before, nothing tells the caller's commits from those below them.
    if (before === null || present.has(before))
      own.push(await commitsBeyond(repo, [after], { commits: before ? [before, ...keeping] : keeping }))
  }
  const commits: Commit[][] = []
  for await (const batch of streamListed(
    repo,
    [...new Set(own.flat())].filter((id) => !carried.has(id)),
  ))
    commits.push(batch)
  return commits.flat()
}
