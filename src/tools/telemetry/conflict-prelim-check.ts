import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { mergeBase } from '../../git/merge-base.js'
import { tryMerge } from '../../git/merge-tree.js'
import { currentBranch } from '../../git/refs.js'
import { resolveCommit } from '../../git/revisions.js'
import { baseFor } from '../../operations/reading/comparison-base.js'
import { diffOf } from '../../operations/reading/diff.js'
import { logOf } from '../../operations/reading/log.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalText } from '../schemas.js'
import { sha8 } from './activity.js'
import { Cuts } from './cuts.js'

const MAX_CHANGED = 30
const MAX_CONFLICTING = 500

export const conflictPrelimCheck = defineTool({
  name: 'conflict_prelim_check',
  description: 'Tell whether merging one branch into another would conflict, and where. Changes nothing.',
  effect: 'read',
  input: Type.Object({
    target_branch: optionalText('Default the main branch, or its upstream if newer'),
    source_branch: optionalText('Default the current branch'),
    repo_path: OptionalRepoPath,
  }),
  failureData: (error) => ({ detail: error }),
  async run({ target_branch, source_branch }, context) {
    const { repo } = context
    const sourceName = source_branch ?? (await currentBranch(repo)) ?? 'HEAD'
    const source = await resolveCommit(repo, sourceName, 'branch')
    const { name: targetName, id: target } = target_branch
      ? { name: target_branch, id: await resolveCommit(repo, target_branch, 'branch') }
      : await baseFor(repo, sourceName, 'target_branch')
    const base = await mergeBase(repo, target, source)
    if (!base) {
      const hint = repo.layout.shallow ? ' in this shallow clone. Deepen it first' : ''
      throw new GatewayError('wrong_state', `'${sourceName}' and '${targetName}' have no merge base${hint}.`)
    }
    const [{ clean, conflicts }, changes, ahead, behind] = await Promise.all([
      tryMerge(repo, target, source),
      diffOf(repo, { revisions: [base, source] }).files(),
      logOf(repo, { revisions: [source, `^${target}`] }).count(),
      logOf(repo, { revisions: [target, `^${source}`] }).count(),
    ])
    if (!clean && repo.config.subsections('merge').length > 0) {
      context.partial(
        0.8,
        "The repository's merge drivers were not run, so a file that needs one counts as a conflict.",
      )
    }
    const verdict = clean ? 'Clean merge possible' : 'CONFLICTS DETECTED'
    const cuts = new Cuts(context)
    return {
      summary: `${verdict}: ${sourceName} -> ${targetName} (${ahead} ahead, ${behind} behind, ${changes.length} files changed)`,
      source_branch: sourceName,
      target_branch: targetName,
      merge_base: sha8(base),
      has_conflicts: !clean,
      ahead,
      behind,
      conflicting_files: cuts.first('conflicting_files', conflicts, MAX_CONFLICTING),
      files_changed: cuts.first('files_changed', changes, MAX_CHANGED).map(({ path }) => path),
      ...cuts.flag,
    }
  },
})
