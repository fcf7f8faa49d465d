import { Type } from 'typebox'
import { openHosted } from '../../operations/pull-requests/hosted.js'
import { type Opened, openOrUpdate } from '../../operations/pull-requests/open.js'
import { rememberPull } from '../../operations/pull-requests/remember.js'
import { oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalText, RepoPath } from '../schemas.js'
import { HostNumber } from './shared.js'

const names = (description: string) => Type.Optional(Type.Array(Type.String(), { description, maxItems: 20 }))

export const openPullRequest = defineTool({
  name: 'open_pull_request',
  description:
    'Open a pull request for a pushed branch, or change your open one. Another base opens another, unless number names the one to change.',
  effect: 'request',
  mode: 'remote-write',
  hints: { idempotent: true },
  input: Type.Object({
    repo_path: RepoPath,
    branch: optionalText('Default the current one'),
    base: optionalText('Default the main branch'),
    number: Type.Optional(HostNumber),
    title: optionalText('Needed for a new one'),
    body: optionalText('Markdown'),
    draft: optionalFlag('false marks it ready'),
    close: optionalFlag('false reopens'),
    reviewers: names('User names'),
    labels: names('To add'),
  }),
  async run(request, context) {
    const opened = await openOrUpdate(context, await openHosted(context.repo, context.settings.forge), request)
    const { pull } = opened
    context.onPullRequest(pull)
    await rememberPull(context, pull, opened.before ? undefined : context.caller.principal).catch(() => {
      // The host has it by now, and the console will learn of it there.
    })
    const what = `${pull.isDraft ? 'draft ' : ''}pull request #${pull.number}`
    const source = `${pull.branch}${pull.forkId === undefined ? '' : ' of a fork'}`
    return `${verbOf(opened)} ${what}, ${source} into ${pull.base}: ${oneLine(pull.url)}\nHead: ${pull.head}`
  },
})

function verbOf({ pull, before }: Opened): string {
  if (!before) return 'Opened'
  if (before.state !== pull.state) return pull.state === 'open' ? 'Reopened' : 'Closed'
  return pull.state === 'open' ? 'Updated' : 'Updated closed'
}
