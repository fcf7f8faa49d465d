import { Type } from 'typebox'
import { MERGE_METHODS } from '../../forge/forge.js'
import { branchRef } from '../../git/refs.js'
import { MERGES } from '../../journal/locks.js'
import { getSettled } from '../../operations/pull-requests/find.js'
import { openHosted } from '../../operations/pull-requests/hosted.js'
import { planMerge } from '../../operations/pull-requests/merge.js'
import { withDecision } from '../../outgoing/approval.js'
import { oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { oneOf, RepoPath, text } from '../schemas.js'
import { HostNumber } from './shared.js'

export const mergePullRequest = defineTool({
  name: 'merge_pull_request',
  description: "Merge a pull request within the host's rules, or join its merge queue. No undo. The branch stays.",
  effect: 'request',
  mode: 'remote-write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    number: HostNumber,
    expected_head: text('Full id of the head that you reviewed'),
    method: Type.Optional(oneOf(MERGE_METHODS, "Default the project's own")),
  }),
  async run({ number, expected_head, method }, context) {
    const hosted = await openHosted(context.repo, context.settings.forge)
    const pull = await getSettled(hosted, number)
    context.onPullRequest(pull)
    const plan = await planMerge(context, hosted, pull, { head: expected_head, method }).catch((error) => {
      const request = { remote: hosted.remote, ref: branchRef(pull.base), commit: pull.head, pull: { ...pull, method } }
      throw withDecision(context.repo, context.caller.principal, request, error)
    })
    const { commit, isQueued } = await context.transfer(async () => plan, MERGES)
    if (isQueued)
      return `Pull request #${number} has joined the merge queue of ${pull.base}. It is not merged until the queue's checks pass: ${oneLine(pull.url)}`
    context.note(`${hosted.remote}/${pull.base} shows it here after the next fetch.`, 'fetch')
    return `Merged pull request #${number} into ${pull.base}${commit ? ` as ${commit}` : ''}: ${oneLine(pull.url)}`
  },
})
