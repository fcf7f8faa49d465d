import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Issue } from '../../forge/forge.js'
import { openHosted } from '../../operations/pull-requests/hosted.js'
import { getIssue } from '../../operations/pull-requests/issues.js'
import { findOutsiders } from '../../operations/pull-requests/outsiders.js'
import { requireSendable } from '../../operations/pull-requests/text-rules.js'
import { count, oneLine } from '../../output/text.js'
import { defineTool } from '../define.js'
import { RepoPath } from '../schemas.js'
import { labelsOf, nameOf, QUOTING, quoted } from './quote.js'
import { HostNumber } from './shared.js'

export const readIssue = defineTool({
  name: 'read_issue',
  description: 'An issue with its comments. Without number, list the open ones, or all that hold the words of query.',
  effect: 'read',
  network: true,
  mode: 'read-remote',
  input: Type.Object({
    repo_path: RepoPath,
    number: Type.Optional(HostNumber),
    query: Type.Optional(Type.String({ maxLength: 200 })),
  }),
  async run({ number, query }, context) {
    if (number !== undefined && query !== undefined)
      throw new GatewayError('invalid_value', 'Pass number for one issue or query for a search, not both.')
    requireSendable(context, { query })
    const hosted = await openHosted(context.repo, context.settings.forge)
    const words = query?.trim() || undefined
    if (number === undefined) return describeList(hosted.project, await hosted.forge.issues.list(words), words)
    const issue = await getIssue(hosted, number)
    const comments = await hosted.forge.issues.comments(number)
    const voice = { redact: context.redact, outsiders: await findOutsiders(hosted, [issue, ...comments]) }
    return [
      `Issue #${number}: ${oneLine(issue.title)}`,
      oneLine(issue.url),
      ...labelsOf(issue.labels),
      `State: ${standing(issue, nameOf(issue.author, voice))}`,
      QUOTING,
      ...(issue.body.trim() ? ['\nDescription:', ...quoted(issue.body, voice)] : []),
      `\nComments: ${comments.length || 'none'}`,
      ...comments.flatMap(({ id, author, body }) => [
        `- comment ${id} by ${nameOf(author, voice)}`,
        ...quoted(body, voice),
      ]),
    ].join('\n')
  },
})

const standing = ({ state, isConfidential }: Issue, author: string): string =>
  `${state}${isConfidential ? ', confidential' : ''}, by ${author}`

function describeList(project: string, issues: Issue[], words: string | undefined): string {
  const kind = words ? 'matching issue' : 'open issue'
  if (issues.length === 0) return `There are no ${kind}s in ${project}.`
  const rows = issues.map((issue) => {
    const facts = [standing(issue, oneLine(issue.author)), ...labelsOf(issue.labels)]
    return `#${issue.number} ${oneLine(issue.title)} (${facts.join('. ')})`
  })
  return [`${count(issues.length, kind)} in ${project}:`, ...rows].join('\n')
}
