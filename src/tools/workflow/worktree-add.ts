import { join } from 'node:path'
import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { entryAt } from '../../files/stamps.js'
import { branchRef, findBranch, requireRefName } from '../../git/refs.js'
import { WORKTREES_FOLDER } from '../../git/repository/scope.js'
import { resolveCommit } from '../../git/revisions.js'
import { pathsOf, readStatus } from '../../git/status.js'
import { listWorktrees } from '../../git/worktree.js'
import { readOwners } from '../../journal/owners.js'
import { requireNewBranch } from '../../operations/committing/branch.js'
import { describeCommit } from '../../operations/committing/sequence.js'
import { holdingOf, planTakeOver } from '../../operations/worktrees/take-over.js'
import { defaultBase, planWorktree, requireNewWorktree, worktreePath } from '../../operations/worktrees/worktree.js'
import { listSome } from '../../output/text.js'
import { type Plan, worded } from '../../writes/plan.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag, optionalNonEmpty, optionalText } from '../schemas.js'

const nameOf = ({ name, branch }: { name?: string | undefined; branch: string }): string =>
  name ?? branch.replaceAll('/', '-')

export const worktreeAdd = defineTool({
  name: 'worktree_add',
  description: 'Make a branch with a folder that only you can write to. Then pass its path as repo_path.',
  effect: 'write',
  session: 'preferred',
  input: Type.Object({
    repo_path: OptionalRepoPath,
    branch: Type.String(),
    name: optionalNonEmpty("Folder under .worktrees/; default the branch's name"),
    base_branch: optionalText(
      "Default a remote's branch of that name, else HEAD; in a managed clone, the remote's default",
    ),
    take_over: optionalFlag("Carry on another's idle branch"),
  }),
  worktree(args, { repo }) {
    if (args.name === undefined) requireRefName('branch name', args.branch)
    const taken = args.take_over ? readOwners(repo).get(`branch/${args.branch}`)?.worktree : undefined
    return worktreePath(repo, taken && entryAt(worktreePath(repo, taken)) ? taken : nameOf(args))
  },
  async run(args, context) {
    const { branch, take_over } = args
    requireRefName('branch name', branch)
    const holding = await holdingOf(context, branch)
    const commit = await findBranch(context.repo, branch)
    if (!holding) return planNew(context, args)
    if (!take_over) {
      if (commit) throw new GatewayError('not_owner', `branch already exists: ${branch}. ${holding.standing}`)
      // Anyone may look at a branch that is only on the remote.
      context.note(holding.standing)
      return planNew(context, args)
    }
    if (args.base_branch)
      throw new GatewayError('invalid_value', 'take_over keeps the branch as it is. Leave out base_branch.')
    const { checkout } = holding
    if (checkout && args.name !== undefined && args.name !== checkout.name)
      throw new GatewayError(
        'invalid_value',
        `The branch has the worktree ${checkout.path}, which goes with it. Leave out name.`,
      )
    if (!commit) return planTakeOver(context, branch, holding, await planNew(context, args))
    if (!checkout) await requireNewWorktree(context.repo, nameOf(args))
    const worktree: Plan<string> = checkout
      ? { changes: {}, apply: async () => checkout.path }
      : await planWorktree(context, { name: nameOf(args), branch, commit, exists: true })
    return worded(await planTakeOver(context, branch, holding, worktree), async (path) => {
      const { entries } = await readStatus(await context.open(path))
      const left = entries.length > 0 ? `, with uncommitted changes in ${listSome(pathsOf(entries))}` : ''
      return describe(
        'Branch taken over.',
        path,
        branch,
        context,
        `At: ${await describeCommit(context.repo, commit)}${left}`,
      )
    })
  },
})

async function planNew(
  context: ToolContext,
  args: { branch: string; name?: string; base_branch?: string },
): Promise<Plan<string>> {
  const { repo } = context
  const { branch, base_branch } = args
  await requireNewWorktree(repo, nameOf(args))
  await requireNewBranch(repo, branch)
  const { base, commit, track } = base_branch
    ? { base: base_branch, commit: await resolveCommit(repo, base_branch, 'base_branch'), track: undefined }
    : await defaultBase(repo, branch)
  if (base_branch) await requireCleanBase(context, base_branch)
  return worded(await planWorktree(context, { name: nameOf(args), branch, commit, track }), async (path) => {
    const start = `Base: ${base}${track ? ', which it tracks,' : ''} at ${await describeCommit(repo, commit)}`
    return describe('Worktree created.', path, branch, context, start)
  })
}

function describe(heading: string, path: string, branch: string, { caller }: ToolContext, last: string): string {
  const session = caller.session ? [`Session: ${caller.session.id}`] : []
  return [heading, `Path: ${path}`, `Branch: ${branch}`, ...session, last].join('\n- ')
}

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
