import { Type } from 'typebox'
import { countCommits } from '../../git/log.js'
import { shortName } from '../../git/refs.js'
import type { Repository } from '../../git/repository/repository.js'
import { describeCommit } from '../../operations/committing/sequence.js'
import { warningIfMerged } from '../../operations/pull-requests/merged-already.js'
import { planPush } from '../../operations/remotes/push.js'
import type { Update } from '../../outgoing/brought.js'
import { count } from '../../output/text.js'
import { worded } from '../../writes/plan.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalNonEmpty, optionalText, RemoteName, RepoPath } from '../schemas.js'
import { whatMatters } from './remote-messages.js'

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
    return worded(await planPush(context, { ...request, mode }), async ({ remote, urls, fate, messages }) => {
      if (fate.kind === 'unchanged') return remote === 'origin' ? UP_TO_DATE : `${UP_TO_DATE} on ${remote}`
      const { update, summary } = fate
      const name = shortName(update.ref)
      const warning = await warningIfMerged(context.repo, context.settings.forge, remote, update)
      if (warning) context.note(warning, 'restack')
      return [
        ...whatMatters(messages, context.has('open_pull_request')).map((line) => `remote: ${line}`),
        `To ${urls.join(', ')}`,
        `${summary} ${name} -> ${name}`,
        await describe(context.repo, remote, update),
      ].join('\n')
    })
  },
})

async function describe(
  repo: Repository,
  remote: string,
  { ref, action, before, commit, commits }: Update,
): Promise<string> {
  const [name, sent] = [shortName(ref), count(commits.length, 'commit')]
  const there = `${remote}/${name}`
  const kept = `Its old tip ${before} is kept here for as long as a snapshot.`
  if (ref.startsWith('refs/tags/'))
    return `Pushed the tag ${name} to ${remote}, with ${count(commits.length, 'new commit')}.`
  if (!commit) return `Deleted ${there}. ${kept}`
  const moved = async (): Promise<string> =>
    `${before ? 'Moved' : 'Created'} ${there} ${before ? 'to' : 'at'} ${await describeCommit(repo, commit)}`
  if (action === 'push')
    return commits.length > 0 ? `Pushed ${sent} to ${there}.` : `${await moved()}, which ${remote} had already.`
  const dropped = count(await countCommits(repo, { revisions: [`${before}`, `^${commit}`] }), 'commit')
  return `${commits.length > 0 ? `Pushed ${sent} to ${there}, in place of` : `${await moved()}, which drops`} ${dropped}. ${kept}`
}
