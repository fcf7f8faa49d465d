import { rmSync } from 'node:fs'
import { entryAt } from '../files/stamps.js'
import { listBeyond, presentAmong } from '../git/brought.js'
import { lfsObjectPath, lfsUploads } from '../git/lfs.js'
import { readApprovals, stateOf } from '../journal/approvals.js'
import { scanObjects } from '../writes/scan.js'
import type { Brought } from './brought.js'
import { findingsOf } from './contents.js'
import type { GateContext } from './context.js'
import type { Verdict } from './gate.js'

/** Deletes the LFS content that a client uploaded for refused refs, unless a waiting push needs it. */
export async function discardUploads(brought: Brought, verdicts: Verdict[], context: GateContext): Promise<void> {
  const { repo } = context
  const storage = lfsUploads(repo.layout.commonDir)
  const isRefused = (verdict: Verdict): boolean =>
    verdict.kind === 'refused' && verdict.refusal.code !== 'approval_pending'
  if (!brought.quarantine || !verdicts.some(isRefused) || !entryAt(storage)) return
  const findings = await findingsOf(brought, context)
  const contentOf = (some: Verdict[]): string[] =>
    some.flatMap(({ update }) => update.commits.flatMap((id) => findings.get(id)?.pointers.map(({ oid }) => oid) ?? []))
  const needed = new Set(contentOf(verdicts.filter((verdict) => !isRefused(verdict))))
  const open = readApprovals(repo).filter((approval) => ['pending', 'approved', 'sending'].includes(stateOf(approval)))
  const tips = open
    .flatMap(({ commit, along = [] }) => [commit, ...along.map((other) => other.commit)])
    .filter((id) => id !== null)
  const { objects } = await listBeyond(repo, [...(await presentAmong(repo, tips)).keys()], brought.known)
  for (const finds of (await scanObjects(repo, [...objects])).values())
    for (const { what, text } of finds) if (what === 'pointer') needed.add(text)
  for (const oid of contentOf(verdicts.filter(isRefused)))
    if (!needed.has(oid)) rmSync(lfsObjectPath(storage, oid), { force: true })
}
