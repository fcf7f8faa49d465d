import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { resolveCommit } from '../../git/revisions.js'
import { planCommit } from '../../operations/committing/commit.js'
import { describeCommit } from '../../operations/committing/sequence.js'
import { readPatch } from '../../operations/editing/patch.js'
import { count } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { describePlace } from '../edit/outcome.js'
import { optionalFlag, optionalNonEmpty, optionalPaths, optionalText, RepoPath } from '../schemas.js'

export const gitCommit = defineTool({
  name: 'git_commit',
  description: 'Commit paths, all changes or the hunks of a patch; with none of these, what is staged.',
  effect: 'write',
  input: Type.Object({
    repo_path: RepoPath,
    message: optionalText('Optional with amend or fixup'),
    paths: optionalPaths('Only these files or folders'),
    all: optionalFlag('Every change, new files too'),
    patch: optionalNonEmpty('Only these hunks of the diff from HEAD'),
    amend: optionalFlag('Fold into HEAD'),
    fixup: optionalNonEmpty('Fold into this earlier commit of the branch, at once'),
  }),
  async run({ message, paths, all, patch, amend, fixup }, context) {
    const { repo } = context
    if ([paths, all, patch].filter(Boolean).length > 1 || (amend && fixup))
      throw new GatewayError(
        'invalid_value',
        'Pass at most one of paths, all and patch, and at most one of amend and fixup.',
      )
    const target = amend ? 'HEAD' : fixup
    if (message === undefined && !target)
      throw new GatewayError(
        'invalid_value',
        'Invalid message: it cannot be empty or absent, except with amend or fixup.',
      )
    const foldInto = target && (await resolveCommit(repo, target, 'fixup'))
    const stage = paths ?? (all ? 'everything' : patch ? readPatch(patch) : 'nothing')
    return worded(await planCommit(context, { message, stage, foldInto }), async ({ id, files }) => {
      const done = `Changes committed successfully with hash ${id}`
      const place = await describePlace(repo, files)
      if (foldInto) {
        const reworded = message === undefined ? 'Changed no file in' : 'Reworded'
        const what = files.length > 0 ? `Folded ${count(files.length, 'file')} into` : reworded
        return `${done}\n${what} ${await describeCommit(repo, foldInto)}, which has a new id now, as has each later commit.\n${place}`
      }
      return stage === 'nothing' ? done : `${done}\n${count(files.length, 'file')} changed. ${place}`
    })
  },
})
