import { GatewayError } from '../../errors.js'
import { absentIfNotFound } from '../../forge/failures.js'
import type { Issue } from '../../forge/forge.js'
import { signed } from '../../forge/signature.js'
import type { WriteContext } from '../context.js'
import type { Hosted } from './hosted.js'
import { requireSendable, requireWords } from './text-rules.js'

export async function getIssue({ forge, project }: Hosted, number: number): Promise<Issue> {
  const issue = await forge.issues.get(number).catch(absentIfNotFound)
  if (issue?.isPullRequest)
    throw new GatewayError('invalid_value', `#${number} is a pull request, not an issue.`, 'read-pull-request')
  if (issue) return issue
  // A project that the token cannot see answers the same way.
  await forge.project()
  throw new GatewayError('not_found', `There is no issue #${number} in ${project}.`)
}

export async function commentOnIssue(
  context: WriteContext,
  hosted: Hosted,
  number: number,
  body: string,
): Promise<{ id: string; issue: Issue }> {
  requireWords('body', body)
  requireSendable(context, { body })
  const issue = await getIssue(hosted, number)
  return { issue, id: await hosted.forge.issues.comment(number, signed(body, context.caller.principal)) }
}
