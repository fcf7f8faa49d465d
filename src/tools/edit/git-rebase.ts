import { Type } from 'typebox'
import { resolveCommit } from '../../git/revisions.js'
import { MOST_REPLAYED } from '../../operations/committing/own-commits.js'
import { planRebase } from '../../operations/committing/rewrite.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { oneOf, optionalNonEmpty, optionalText, RepoPath } from '../schemas.js'
import { describeEnd } from './outcome.js'

export const gitRebase = defineTool({
  name: 'git_rebase',
  description: "Replay the branch's own commits onto a revision, or edit them with steps. Stops at a conflict.",
  effect: 'write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    onto: optionalNonEmpty('Branch, tag or commit; with steps, default the same base'),
    upstream: optionalNonEmpty('Replay only what came after this; default what onto lacks in any form'),
    steps: Type.Optional(
      Type.Array(
        Type.Object({
          commit: Type.String(),
          action: oneOf(['pick', 'reword', 'squash', 'fixup', 'drop'], 'squash and fixup fold into the step before'),
          message: optionalText('For reword or squash'),
        }),
        { description: 'Each own commit once, oldest first in the new order', minItems: 1, maxItems: MOST_REPLAYED },
      ),
    ),
  }),
  async run({ onto, upstream, steps }, { repo }) {
    const edits = steps?.map((step) => ({ ...step, message: step.message || undefined }))
    const plan = await planRebase(repo, {
      onto: onto && (await resolveCommit(repo, onto, 'onto')),
      upstream: upstream && (await resolveCommit(repo, upstream, 'upstream')),
      steps: edits,
    })
    return worded(plan, (ended) => describeEnd(repo, ended))
  },
})
