import { join } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { branchRef, requireRefName } from '../../git/refs.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { resolveCommit } from '../../git/revisions.js'
import { readStatus } from '../../git/status.js'
import { listWorktrees } from '../../git/worktree.js'
import { requireNewBranch } from '../../operations/committing/branch.js'
import { describeCommit } from '../../operations/committing/sequence.js'
import { defaultBase, planWorktree, requireNewWorktree, worktreePath } from '../../operations/worktrees/worktree.js'
import { worded } from '../../writes/plan.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalNonEmpty, optionalText, text } from '../schemas.js'

const nameOf = ({ name, branch }: { name?: string | undefined; branch: string }): string =>
  name ?? branch.replaceAll('/', '-')

export const worktreeAdd = defineTool({
  name: 'worktree_add',
  description:
    "Make a branch with a folder of its own, which only you can write to. Pass the result's path as repo_path from then on.",
  effect: 'write',
  session: 'preferred',
  input: Type.Object({
    repo_path: OptionalRepoPath,
    branch: text('The new branch'),
    name: optionalNonEmpty("Folder under .worktrees/; default the branch's name"),
    base_branch: optionalText(
      "Default a remote's branch of that name, else HEAD; in a managed clone, the remote's default",
    ),
  }),
  worktree(args, { repo }) {
    if (args.name === undefined) requireRefName('branch name', args.branch)
    return worktreePath(repo, nameOf(args))
  },
  async run(args, context) {
    const { repo, caller } = context
    const { branch, base_branch } = args
    await requireNewWorktree(repo, nameOf(args))
    await requireNewBranch(repo, branch)
    const { base, commit, track } = base_branch
      ? { base: base_branch, commit: await resolveCommit(repo, base_branch, 'base_branch'), track: undefined }
      : await defaultBase(repo, branch)
    if (base_branch) await requireCleanBase(context, base_branch)
    return worded(await planWorktree(context, { name: nameOf(args), branch, commit, track }), async (path) =>
      [
        'Worktree created.',
        `- Path: ${path}`,
        `- Branch: ${branch}`,
        ...(caller.session ? [`- Session: ${caller.session.id}`] : []),
        `- Base: ${base}${track ? ', which it tracks,' : ''} at ${await describeCommit(repo, commit)}`,
      ].join('\n'),
    )
  },
})

async function requireCleanBase({ repo, open, settings, warn }: ToolContext, base: string): Promise<void> {
  const holder = (await listWorktrees(repo)).find(
    ({ branch, path }) => branch === branchRef(base) && entryAt(join(path, '.git')),
  )
  if (!holder) return
  const { entries } = await readStatus(await open(holder.path))
  if (entries.every(({ path }) => path.startsWith(`${WORKTREES_FOLDER}/`))) return
  if (settings.allowDirtyBase) return warn('worktree_add branched from a base that has uncommitted changes')
  throw new GatewayError(
    'wrong_state',
    `base_branch has uncommitted changes: ${base} at ${holder.path}. Commit or stash them, or leave base_branch out.`,
  )
}
