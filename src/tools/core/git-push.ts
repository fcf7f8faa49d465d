import { Type } from 'typebox'
import { shortName } from '../../git/refs.js'
import { planPush } from '../../operations/remotes/push.js'
import { count } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalNonEmpty, optionalText, RemoteName, RepoPath } from '../schemas.js'

const UP_TO_DATE = 'Everything up-to-date'

export const gitPush = defineTool({
  name: 'git_push',
  description: 'Push one branch or one new tag. It cannot be undone.',
  effect: 'transfer',
  mode: 'remote-write',
  hints: { destructive: true },
  input: Type.Object({
    repo_path: RepoPath,
    remote: RemoteName,
    branch: optionalText('Default the current branch'),
    force_with_lease: optionalFlag("After a rewrite: replace the remote's branch, if only your own commits go"),
    delete: optionalFlag("Delete the remote's branch, on the same condition"),
    tag: optionalNonEmpty('Push this tag instead'),
  }),
  async run({ force_with_lease, delete: deletes, ...request }, context) {
    const mode = deletes ? 'delete' : force_with_lease ? 'replace' : 'add'
    return worded(await planPush(context, { ...request, mode }), ({ remote, urls, fate, messages }) => {
      if (fate.kind === 'unchanged') return remote === 'origin' ? UP_TO_DATE : `${UP_TO_DATE} on ${remote}`
      const { ref, action, before, commits } = fate.update
      const name = shortName(ref)
      const sent = request.tag
        ? `the tag ${name} to ${remote}, with ${count(commits.length, 'new commit')}`
        : `${count(commits.length, 'commit')} to ${remote}/${name}`
      const kept = action === 'push' ? '' : ` Its old tip ${before} is kept here for as long as a snapshot.`
      const report = [
        ...messages.map((line) => `remote: ${line}`),
        `To ${urls.join(', ')}`,
        `${fate.summary} ${name} -> ${name}`,
      ]
      return `${report.join('\n')}\n${deletes ? `Deleted ${remote}/${name}` : `Pushed ${sent}`}.${kept}`
    })
  },
})
