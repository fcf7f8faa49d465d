import { Type } from 'typebox'
import { secondsIn } from '../../duration.js'
import { GatewayError } from '../../errors.js'
import { issueCloneToken } from '../../files/clone-tokens.js'
import { keepVerbatim } from '../../output/verbatim.js'
import { defineTool } from '../define.js'
import { optionalFlag, optionalText, RepoPath } from '../schemas.js'

const USUAL_SECONDS = 3600
const LONGEST_SECONDS = 86_400

export const getCloneUrl = defineTool({
  name: 'get_clone_url',
  description: 'Get a URL for plain git clone and push in your sandbox. It holds a short-lived token.',
  effect: 'read',
  needsClone: true,
  hints: { idempotent: false },
  input: Type.Object({
    repo_path: RepoPath,
    branches: Type.Optional(
      Type.Array(Type.String({ minLength: 1, maxLength: 200 }), {
        maxItems: 100,
        description: 'Push only to these patterns',
      }),
    ),
    read_only: optionalFlag('No push'),
    expires: optionalText('Default 1h, at most 1d'),
  }),
  output: Type.Object({ url: Type.String(), expires: Type.String() }),
  async run({ branches, read_only = false, expires: lifetime }, { repo, caller, settings }) {
    const repository = repo.grant.name
    if (!repo.settings.url || repository === undefined)
      throw new GatewayError(
        'wrong_state',
        'Only a managed repository, which the operator has given by its url, can be cloned.',
      )
    const seconds = lifetime === undefined ? USUAL_SECONDS : secondsIn(lifetime)
    if (!seconds || seconds > LONGEST_SECONDS)
      throw new GatewayError(
        'invalid_value',
        `expires must be a length of time such as 30m or 2h, and at most a day, not '${lifetime}'.`,
      )
    const expires = new Date(Math.min(Date.now() + seconds * 1000, caller.tokenExpires ?? Infinity)).toISOString()
    const { principal, tokenId: token_id, groups } = caller
    const patterns = branches?.map((pattern) => pattern.replace(/^(!?)refs\/heads\//, '$1'))
    const url = new URL(`${settings.publicUrl ?? caller.origin}/git/${repository}.git`)
    url.username = 'agent'
    url.password = issueCloneToken(settings.dataDir, {
      principal,
      token_id,
      groups,
      repository,
      branches: patterns,
      read_only,
      expires,
    })
    return keepVerbatim({ url: url.href, expires })
  },
})
