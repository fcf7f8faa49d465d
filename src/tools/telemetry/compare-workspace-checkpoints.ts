import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import { mergeBase } from '../../git/merge-base.js'
import { emptyTree, findCommit, requirePlain, resolveCommit } from '../../git/revisions.js'
import { diffOf } from '../../operations/reading/diff.js'
import { logOf } from '../../operations/reading/log.js'
import { isoUtc } from '../../time.js'
import type { ToolContext } from '../context.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalFlag, text } from '../schemas.js'
import { resolveTime } from '../time-window.js'
import { sha8 } from './activity.js'
import { Cuts } from './cuts.js'
import { doubt } from './window.js'

export const compareWorkspaceCheckpoints = defineTool({
  name: 'compare_workspace_checkpoints',
  description: 'How two revisions or times differ from their merge base, and the second from HEAD.',
  effect: 'read',
  input: Type.Object({
    ref1: text('Revision or time'),
    ref2: text('Revision or time'),
    include_diff_content: optionalFlag('Patches instead of totals'),
    repo_path: OptionalRepoPath,
  }),
  async run({ ref1, ref2, include_diff_content }, context) {
    const { repo } = context
    const head = await resolveCommit(repo, 'HEAD')
    const first = await resolveCheckpoint(context, head, ref1, 'start')
    const second = await resolveCheckpoint(context, head, ref2, 'end')
    const base = await mergeBase(repo, first, second)
    if (!base) {
      const where = repo.layout.shallow ? ' in this shallow clone' : ''
      context.partial(0.7, `The checkpoints share no history${where}, so each is compared with an empty tree.`)
    }
    const cuts = new Cuts(context)
    const compare = (field: string, ...revisions: string[]): Promise<string> =>
      include_diff_content ? cuts.patch(field, { revisions }) : diffOf(repo, { revisions }).totals()
    const [toFirst, toSecond, toHead] = await Promise.all([
      compare('diff_from_base_to_ref1', base ?? emptyTree(repo), first),
      compare('diff_from_base_to_ref2', base ?? emptyTree(repo), second),
      compare('diff_from_ref2_to_head', second, head),
    ])
    return {
      summary: `Compared ${ref1} (${sha8(first)}) with ${ref2} (${sha8(second)}); HEAD is ${sha8(head)}`,
      checkpoint1: { ref: ref1, sha: first },
      checkpoint2: { ref: ref2, sha: second },
      current_head: head,
      merge_base: base ?? '',
      diff_from_base_to_ref1: toFirst,
      diff_from_base_to_ref2: toSecond,
      diff_from_ref2_to_head: toHead,
      ...cuts.flag,
    }
  },
})

/** A revision, or else the newest commit of HEAD at a time. `edge` says which end of a period such as `yesterday`. */
async function resolveCheckpoint(
  context: ToolContext,
  head: string,
  ref: string,
  edge: 'start' | 'end',
): Promise<string> {
  const { repo } = context
  requirePlain('checkpoint', ref)
  const commit = await findCommit(repo, ref)
  if (commit) return commit
  const time = await resolveTime(repo, ref).catch((error) => {
    if (!(error instanceof GatewayError) || error.code !== 'invalid_value') throw error
    throw new GatewayError('not_found', `'${ref}' is neither a revision nor a time. ${error.message}`)
  })
  const until = time[edge] ?? time.start
  doubt(context, ref, time, until)
  const [newest] = await logOf(repo, { revisions: [head], until }).newest(1)
  if (!newest) throw new GatewayError('not_found', `HEAD has no commit from before '${ref}' (${isoUtc(until)}).`)
  return newest.id
}
