import { Type } from 'typebox'
import { MOST_REPLAYED } from '../../operations/committing/own-commits.js'
import { planReplay } from '../../operations/committing/rewrite.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalCount, optionalFlag, RepoPath } from '../schemas.js'
import { describeEnd } from './outcome.js'

const REPLAY = {
  repo_path: RepoPath,
  commits: Type.Array(Type.String(), {
    minItems: 1,
    maxItems: MOST_REPLAYED,
    description: 'Revisions or a..b ranges, in order',
  }),
  mainline: optionalCount('For a merge commit: the parent to compare with', 64, 1),
}

export const gitCherryPick = defineTool({
  name: 'git_cherry_pick',
  description: 'Copy commits onto the current branch, with their authors, stopping at a conflict.',
  effect: 'write',
  input: Type.Object({ ...REPLAY, record_origin: optionalFlag("Git's -x") }),
  run: async ({ commits, mainline, record_origin }, { repo }) =>
    worded(await planReplay(repo, 'cherry-pick', commits, { mainline, recordOrigin: record_origin }), (ended) =>
      describeEnd(repo, ended),
    ),
})

export const gitRevert = defineTool({
  name: 'git_revert',
  description: 'Add a commit that reverses each of these, stopping at a conflict.',
  related: { undo_operation: 'For a write that is not pushed yet use undo_operation.' },
  effect: 'write',
  input: Type.Object(REPLAY),
  run: async ({ commits, mainline }, { repo }) =>
    worded(await planReplay(repo, 'revert', commits, { mainline }), (ended) => describeEnd(repo, ended)),
})
