import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { folderBytes } from '../../files/disk.js'
import type { Repository } from '../../git/repository/repository.js'
import { heldUnder, planRelease } from '../../operations/worktrees/release.js'
import { planWorktreeRemoval, worktreePath } from '../../operations/worktrees/worktree.js'
import { surveyWorktrees } from '../../operations/worktrees/worktree-survey.js'
import { count, listSome } from '../../output/text.js'
import { optionalText, RepoPath, text } from '../../tools/schemas.js'
import { labelOf, worktreeName } from '../../writes/ownership.js'
import { worded } from '../../writes/plan.js'
import { defineAction } from './define.js'
import { fromEach, nameOf, RepositoryFilter } from './shared.js'

const input = Type.Object({ repo_path: RepoPath, name: text("The worktree's name") })

export type WorktreeView = Awaited<ReturnType<typeof worktreesOf>>[number]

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

/** List the worktrees of all repositories, with owner, age, size and unpushed work. */
export const listWorktrees = defineAction({
  effect: 'read',
  oversight: 'view',
  input: Type.Object({ repository: RepositoryFilter, name: optionalText('Only those of this name') }),
  run: async ({ repository, name }, context) => ({
    worktrees: await fromEach(context, { only: repository, folder: 'worktrees' }, (repo) => worktreesOf(repo, name)),
  }),
})

/** Free a worktree and its branch, or a pushed branch, from their owner at once. */
export const releaseWorktree = defineAction({
  effect: 'write',
  oversight: 'admin',
  input,
  async run({ name }, { repo }) {
    const held = await heldUnder(repo, name)
    if (held.length === 0)
      throw new GatewayError('not_found', `Nobody owns a worktree or branch '${name}' in ${nameOf(repo)}.`)
    return worded(planRelease(held), () => `Released ${name}. Any caller with a grant may now write there.`)
  },
})

/** Remove anyone's worktree and keep its branch. */
export const removeWorktree = defineAction({
  effect: 'write',
  oversight: 'admin',
  input,
  worktree: ({ name }, { repo }) => worktreePath(repo, name),
  run: async ({ name }, context) =>
    worded(await planWorktreeRemoval(context, name, { overridesOwners: true }), (changed) => {
      const unsaved = changed.length > 0 ? ` It had uncommitted changes in ${listSome(changed)}.` : ''
      return `Removed ${name}, and kept its branch.${unsaved}`
    }),
})
