import { Type } from 'typebox'
import { readCommit } from '../../git/log.js'
import { planCommit } from '../../operations/committing/commit.js'
import type { Plan } from '../../writes/plan.js'
import { nothingToDo, worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag } from '../schemas.js'
import { suggestCommit } from './suggest-commit.js'

export const generateSmartCommit = defineTool({
  name: 'generate_smart_commit',
  description: 'Suggest a Conventional Commits subject for what is staged, from paths and declarations. It is a guess.',
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({ repo_path: OptionalRepoPath, execute: optionalFlag('Also commit with it') }),
  async run({ execute }, context): Promise<Plan<object>> {
    const suggestion = await suggestCommit(context)
    if (!execute) return nothingToDo(suggestion)
    return worded(
      await planCommit(context, { message: suggestion.suggested_message, stage: 'nothing' }),
      async ({ id }) => {
        const { shortId, subject } = await readCommit(context.repo, id)
        return { ...suggestion, committed: true, output: `[${shortId}] ${subject}` }
      },
    )
  },
})
