import { Type } from 'typebox'
import { planStash } from '../../operations/committing/stash.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalText } from '../schemas.js'

export const stashAndIsolate = defineTool({
  name: 'stash_and_isolate',
  description: 'Put all uncommitted work away, untracked files too.',
  related: { restore_stash: 'restore_stash brings it back.' },
  effect: 'write',
  input: Type.Object({
    repo_path: OptionalRepoPath,
    message: optionalText("The stash's label"),
    operation: optionalText('What it makes room for, in the default label'),
  }),
  failureData: () => ({ stashed: false }),
  run: async ({ operation = 'manual', message = defaultLabel(operation) }, context) =>
    worded(await planStash(context, message), (stash): object =>
      stash
        ? {
            stashed: true,
            message,
            files_stashed: stash.files,
            ref: `${stash.id} stash@{0}`,
            restore_command: `git stash apply --index ${stash.id}`,
          }
        : { stashed: false, reason: 'The working tree is clean.' },
    ),
})

function defaultLabel(operation: string): string {
  return `auto-isolate/${operation}/${new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')}`
}
