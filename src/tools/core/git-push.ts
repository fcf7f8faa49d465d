import { Type } from 'typebox'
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
    force_with_lease: optionalFlag("After a rewrite: replace the remote's branch, if its tip is your own"),
    delete: optionalFlag("Delete the remote's branch, on the same condition"),
    tag: optionalNonEmpty('Push this tag instead'),
  }),
  async run({ force_with_lease, delete: deletes, ...request }, context) {
    const mode = deletes ? 'delete' : force_with_lease ? 'replace' : 'add'
    return worded(await planPush(context, { ...request, mode }), ({ remote, name, commits, dropped, report }) => {
      if (report === '' || report === UP_TO_DATE) return remote === 'origin' ? UP_TO_DATE : `${UP_TO_DATE} on ${remote}`
      const sent = request.tag
        ? `the tag ${name} to ${remote}, with ${count(commits, 'new commit')}`
        : `${count(commits, 'commit')} to ${remote}/${name}`
      const kept = dropped ? ` Its old tip ${dropped} is kept here for as long as a snapshot.` : ''
      return `${report}\n${deletes ? `Deleted ${remote}/${name}` : `Pushed ${sent}`}.${kept}`
    })
  },
})
