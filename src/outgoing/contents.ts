import { createReadStream } from 'node:fs'
import { entryAt } from '../files/stamps.js'
import { listBeyond, unreachedAmong } from '../git/brought.js'
import { isTrue } from '../git/files/config.js'
import { findLfsContent } from '../git/lfs.js'
import type { Repository } from '../git/repository/repository.js'
import { unpushedSubmodules } from '../git/submodule-pointers.js'
import { readTag } from '../git/tag.js'
import { kindOfContent } from '../output/spelled-bytes.js'
import { listSome, oneLine } from '../output/text.js'
import { describeProblems, type Findings, findProblems } from '../writes/checks.js'
import { type Find, Scanner, scanObjects, secretsIn } from '../writes/scan.js'
import { type Brought, type Update, unsentOf } from './brought.js'
import type { GateContext } from './context.js'
import type { Objection } from './refusal.js'

const readOnce = new WeakMap<Brought, Promise<Map<string, Findings>>>()

/** The findings of each commit that is brought. Refs often share their commits, so these are read once. */
export function findingsOf(brought: Brought, context: GateContext): Promise<Map<string, Findings>> {
  const findings = readOnce.get(brought) ?? readCommits(brought, context)
  readOnce.set(brought, findings)
  return findings
}

async function readCommits(
  { repo, commits, touches, objects }: Brought,
  context: GateContext,
): Promise<Map<string, Findings>> {
  const ids = [...commits.keys()]
  const [findings, inCommits] = await Promise.all([
    findProblems(
      repo,
      context,
      ids.map((id) => touches.get(id) ?? []),
      (blob) => objects.has(blob),
    ),
    scanObjects(repo, ids),
  ])
  for (const [at, { problems, pointers }] of findings.entries()) {
    for (const kind of secretKinds(inCommits.get(ids[at] ?? '')))
      problems.push(`the message or a header: a secret (${kind})`)
    for (const { path, oid } of pointers) {
      const earlier = touches.get(ids[at] ?? '')?.find((touch) => touch.path === path)?.earlier ?? []
      for (const { line, kind } of await secretsAddedInLfs(repo, oid, earlier, context.settings.maxFileBytes))
        problems.push(`${oneLine(path)}:${line}: a secret (${kind})`)
    }
  }
  return new Map(ids.map((id, at) => [id, findings[at] as Findings]))
}

const secretKinds = (finds: Find[] = []): string[] => finds.flatMap((find) => (find.what === 'secret' ? find.kind : []))

/** What the file held before is not added. `earlier` are its blobs of then, which may be pointers too. */
async function secretsAddedInLfs(
  repo: Repository,
  oid: string,
  earlier: string[],
  maxFileBytes: number,
): Promise<(Find & { what: 'secret' })[]> {
  const secrets = (await scanLfsContent(repo, oid, maxFileBytes)).filter((find) => find.what === 'secret')
  const known = new Set<string>()
  for (const find of [...(await scanObjects(repo, secrets.length > 0 ? earlier : [])).values()].flat())
    for (const { text } of find.what === 'pointer' ? await scanLfsContent(repo, find.text, maxFileBytes) : [find])
      known.add(text)
  return secrets.filter(({ text }) => !known.has(text))
}

/** Content that is not here is on the LFS server already. Only a binary that git would not take either is passed over. */
async function scanLfsContent(repo: Repository, oid: string, maxFileBytes: number): Promise<Find[]> {
  const path = findLfsContent(repo, oid)
  const isLarge = path !== undefined && (entryAt(path)?.size ?? 0) > maxFileBytes
  const scanner = new Scanner()
  let isFirst = true
  for await (const piece of path ? createReadStream(path, 'latin1') : []) {
    repo.context.control.throwIfStopped()
    if (isFirst && isLarge && kindOfContent(piece) === 'binary') return []
    isFirst = false
    scanner.add(piece)
  }
  return scanner.end()
}

/** No secret, conflict marker or oversized file, in any commit, name, message or tag that is sent. */
export async function contents(update: Update, brought: Brought, context: GateContext): Promise<Objection | undefined> {
  const { repo, quarantine } = brought
  const findings = await findingsOf(brought, context)
  const inCommits = update.commits.flatMap((id) =>
    (findings.get(id)?.problems ?? []).map((problem) => `${problem}, in commit ${id.slice(0, 12)}`),
  )
  const inRef = update.before === null ? secretsIn(update.ref).map(({ kind }) => `its name: a secret (${kind})`) : []
  for (let tag = update.after; tag && tag !== update.commit; ) {
    const text = await readTag(repo, tag)
    inRef.push(...secretsIn(text).map(({ kind }) => `the tag's message: a secret (${kind})`))
    tag = /^object (\w+)/.exec(text)?.[1] ?? null
  }
  if (inCommits.length + inRef.length > 0) {
    const advice =
      inCommits.length > 0
        ? 'Rewrite those commits: a later commit that removes it would still publish it'
        : 'Make it again without that'
    return { code: 'check_failed', text: describeProblems('push', [...inCommits, ...inRef], advice) }
  }
  const [pointer] = update.commits.flatMap((id) => findings.get(id)?.pointers ?? [])
  // An allowed pre-push hook uploads the content that is here, but a sandbox's is not.
  if (!pointer || repo.settings.lfs || (repo.settings.hooks && !quarantine)) return undefined
  const way = quarantine ? 'Commit the file itself' : 'Push with plain git'
  const text = `${oneLine(pointer.path)} is an LFS pointer, and its content would stay behind. ${way}, or have the operator allow lfs.`
  return { code: 'filter_not_allowed', text }
}

/** A client could name someone's unpushed commit, tree or file, and have the gateway publish it. */
export async function provenance({ after, commit }: Update, brought: Brought): Promise<Objection | undefined> {
  const { repo, quarantine, known, updates } = brought
  if (!quarantine || !after) return undefined
  const isWhole = commit !== undefined && unsentOf(brought, quarantine).length === 0
  if (isWhole) return undefined
  const own = updates.length === 1 || !commit ? brought : await listBeyond(repo, [after], known)
  const [foreign] = await unreachedAmong(
    repo,
    commit ? unsentOf(own, quarantine) : [after].filter((id) => !quarantine.ids.has(id)),
    known,
  )
  if (!foreign) return undefined
  const text = `It needs the object ${foreign}, which was not sent and which the host does not have. Fetch, and push again. If it is from a branch that the host has deleted, cherry-pick your commits onto one that it has.`
  return { code: 'check_failed', text }
}

/** Whoever fetched the push could not check these submodules out. Git refuses only if it is configured to look. */
export async function submodules(
  { source, commit, commits }: Update,
  { repo, commits: graph }: Brought,
): Promise<Objection | undefined> {
  if (!source || !commit || commits.length === 0) return undefined
  const below = commits.flatMap((id) => graph.get(id) ?? []).filter((id) => !graph.has(id))
  const unpushed = await unpushedSubmodules(repo, [commit, '--not', ...new Set(below)])
  if (unpushed.length === 0) return undefined
  const text = `These submodules are recorded at commits that none of their remotes has: ${listSome(unpushed)}. Name each as the repository, and push it.`
  const setting = repo.config.get('push.recursesubmodules') ?? repo.config.get('submodule.recurse')
  if (isTrue(setting) || /^(check|on-demand|only)$/.test(setting ?? '')) return { code: 'wrong_state', text }
  repo.context.note(text)
  return undefined
}
