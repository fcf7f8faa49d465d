import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { folderBytes } from '../../files/disk.js'
import type { Repository } from '../../git/repository/repository.js'
import { commitsOnNoRef } from '../../git/rev-list.js'
import { listOperationIds } from '../../journal/operation-log.js'
import { type Owner, readOwners } from '../../journal/owners.js'
import { heldUnder, planRelease } from '../../operations/worktrees/release.js'
import { planWorktreeRemoval, worktreePath } from '../../operations/worktrees/worktree.js'
import { surveyWorktrees } from '../../operations/worktrees/worktree-survey.js'
import { importLoggedPushes } from '../../outgoing/owners.js'
import { localTime } from '../../output/local-time.js'
import { count, listSome } from '../../output/text.js'
import type { ToolContext } from '../../tools/context.js'
import { optionalText, RepoPath, text } from '../../tools/schemas.js'
import { labelOf, worktreeName } from '../../writes/ownership.js'
import { worded } from '../../writes/plan.js'
import { defineAction } from './define.js'
import { fromEach, nameOf, RepositoryFilter } from './shared.js'
import { ownedThing } from './write-view.js'

const input = Type.Object({ repo_path: RepoPath, name: text("The worktree's name") })

/** Those under `.worktrees/`, which are the gateway's to manage. */
export async function worktreesOf(repo: Repository, only?: string) {
  const wanted = (path: string): boolean => {
    const name = worktreeName(repo, path)
    return Boolean(name) && name === (only ?? name)
  }
  const views = []
  for (const { name = '', path, branch, owner, lastUsed, state } of await surveyWorktrees(repo, wanted)) {
    const holder = owner?.released ? undefined : owner
    views.push({
      ...{ repository: nameOf(repo), name, path, branch: branch ?? null },
      owner: holder?.principal ?? null,
      session: holder?.session ? labelOf(holder) : null,
      created: owner?.principal ? owner.since : null,
      last_used: lastUsed ? new Date(lastUsed).toISOString() : null,
      size_bytes: await folderBytes(path),
      uncommitted_files: state?.changes.length ?? null,
      unpushed_commits: state?.unpushed ?? null,
      work: state ? describeWork(state.unpushed, state.changes.length) : 'its folder is gone',
    })
  }
  return views
}

/** What exists only in a worktree, or null. */
function describeWork(commits: number | undefined, files: number): string | null {
  return [commits && count(commits, 'commit'), files && count(files, 'changed file')].filter(Boolean).join(', ') || null
}

/** The branches on a remote that a principal owns, by names such as `origin/task`. */
export async function pushedBranchesOf(repo: Repository) {
  // The one user of a gateway without authentication has nobody to keep out.
  if (repo.context.host.user === undefined && listOperationIds(repo).length > 0) await importLoggedPushes(repo)
  return [...readOwners(repo)]
    .filter(([key, { released }]) => key.startsWith('pushed/') && !released)
    .map(([key, { principal, since }]) => ({
      repository: nameOf(repo),
      name: ownedThing(key),
      owner: principal,
      since,
    }))
}

/** List the worktrees of all repositories, with owner, age, size and unpushed work, and the owned branches on remotes. */
export const listWorktrees = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ repository: RepositoryFilter, name: optionalText('Only those of this name') }),
  async run({ repository: only, name }, context) {
    const pushed = await fromEach(context, { only, folder: 'mcp-gateway/operations' }, pushedBranchesOf)
    return {
      worktrees: await fromEach(context, { only, folder: 'worktrees' }, (repo) => worktreesOf(repo, name)),
      pushed: pushed.filter((one) => name === undefined || [one.name, one.name.replace(/^.*?\//, '')].includes(name)),
    }
  },
})

async function requireHeld(repo: Repository, name: string): Promise<[key: string, owner: Owner][]> {
  const held = await heldUnder(repo, name)
  if (held.length > 0) return held
  throw new GatewayError('not_found', `Nobody owns a worktree or branch '${name}' in ${nameOf(repo)}.`)
}

/** What removing a worktree does to its commits. */
async function fateOfCommits({ repo, settings }: ToolContext, name: string): Promise<string | undefined> {
  const [worktree] = await surveyWorktrees(repo, (path) => worktreeName(repo, path) === name)
  if (worktree?.branch) return `The branch ${worktree.branch} stays, with its commits`
  const head = worktree?.state?.head
  const loose = head ? (await commitsOnNoRef(repo, [head])).size : 0
  const expiry = localTime(new Date(Date.now() + 1000 * settings.snapshotSeconds).toISOString())
  return loose > 0
    ? `It is on no branch, so only an undo before ${expiry} can bring back its ${count(loose, 'unpushed commit')}`
    : undefined
}

/** Say what a release or a removal will do. It fails where that would. */
export const previewChange = defineAction({
  effect: 'read',
  oversight: 'admin',
  input: Type.Object({ ...input.properties, change: Type.Enum(['release', 'remove']) }),
  async run({ name, change }, context) {
    const { repo } = context
    if (change === 'release') {
      const held = await requireHeld(repo, name)
      const takings = held.map(([key, { principal }]) => `Take ${ownedThing(key)} from ${principal}`)
      return {
        steps: [...takings, 'Let any caller with a grant write there', 'Leave all files and commits as they are'],
      }
    }
    await planWorktreeRemoval(context, name, { overridesOwners: true })
    const [worktree] = await worktreesOf(repo, name)
    const [files, commits] = [worktree?.uncommitted_files, await fateOfCommits(context, name)]
    return {
      steps: [
        `Remove its folder${files ? `, which has uncommitted changes in ${count(files, 'file')}` : ''}`,
        'Save a snapshot, so that undo can bring the worktree back',
      ],
      remark: commits && `${commits}.`,
    }
  },
})

/** Free a worktree and its branch, or a pushed branch, from their owner at once. */
export const releaseWorktree = defineAction({
  effect: 'write',
  oversight: 'admin',
  input,
  run: async ({ name }, { repo }) =>
    worded(
      planRelease(await requireHeld(repo, name)),
      () => `Released ${name}. Any caller with a grant may now write there.`,
    ),
})

/** Remove anyone's worktree, also one that plain git made. */
export const removeWorktree = defineAction({
  effect: 'write',
  oversight: 'admin',
  input,
  worktree: ({ name }, { repo }) => worktreePath(repo, name),
  async run({ name }, context) {
    const plan = await planWorktreeRemoval(context, name, { overridesOwners: true })
    const commits = await fateOfCommits(context, name)
    return worded(plan, (changed) => {
      const unsaved = changed.length > 0 && `It had uncommitted changes in ${listSome(changed)}`
      return `${[`Removed ${name}`, commits, unsaved].filter(Boolean).join('. ')}.`
    })
  },
})
