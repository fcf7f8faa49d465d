import { Type } from 'typebox'
import { planAbort, planContinue } from '../../operations/committing/sequence.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalFlag, RepoPath } from '../schemas.js'
import { describeEnd } from './outcome.js'

export const gitContinue = defineTool({
  name: 'git_continue',
  description: 'Go on with the merge, rebase, cherry-pick or revert that stopped.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    paths: Type.Optional(Type.Array(Type.String(), { description: 'Resolved files to stage first' })),
    skip: optionalFlag('Pass over this commit'),
  }),
  run: async ({ paths = [], skip = false }, context) =>
    worded(await planContinue(context, { paths, skip }), (ended) => describeEnd(context.repo, ended)),
})

export const gitAbort = defineTool({
  name: 'git_abort',
  description: 'Give up the merge, rebase, cherry-pick or revert that stopped, and go back to before it.',
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({ repo_path: RepoPath }),
  run: async (_, { repo }) =>
    worded(await planAbort(repo), ({ sequence, head }) => `The ${sequence} was aborted. HEAD is back at ${head}.`),
})
