import { Type } from 'typebox'
import { readCommit } from '../../git/log.js'
import { planCommit } from '../../operations/committing/commit.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { describePlace } from '../edit/outcome.js'
import { text } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const commit = defineTool({
  name: 'commit',
  description: 'Stage and commit in one call: everything, or only the given paths.',
  related: { git_commit: 'git_commit can also amend, or take single hunks.' },
  effect: 'write',
  input: Type.Object({
    working_dir: WorkingDir,
    message: text('Commit message'),
    paths: Type.Optional(
      Type.Array(Type.String(), { description: 'Relative to working_dir; other staged files stay staged' }),
    ),
  }),
  run: async ({ message, paths = [] }, context) =>
    worded(
      await planCommit(context, { message, stage: paths.length > 0 ? paths : 'everything' }),
      async ({ id, files }) =>
        `Committed.\n- Hash: ${(await readCommit(context.repo, id)).shortId}\n- Message: ${message}\n- Files changed: ${files.length}\n${await describePlace(context.repo, files)}`,
    ),
})
