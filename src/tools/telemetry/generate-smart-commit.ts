import { Type } from 'typebox'
import { readCommit } from '../../git/log.js'
import { defineTool, type Plan } from '../define.js'
import { planCommit } from '../plan-commit.js'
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
    if (!execute) return { apply: async () => suggestion }
    const { changes, apply } = await planCommit(suggestion.suggested_message, context)
    return {
      changes,
      async apply(snapshot) {
        const { shortId, subject } = await readCommit(context.repo, await apply(snapshot))
        return { ...suggestion, committed: true, output: `[${shortId}] ${subject}` }
      },
    }
  },
})
