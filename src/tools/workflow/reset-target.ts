import { Type } from 'typebox'
import { GatewayError } from '../../errors.js'
import type { Commit } from '../../git/log.js'
import { resolveCommit } from '../../git/revisions.js'
import { logOf } from '../../operations/reading/log.js'
import { defineTool } from '../define.js'
import { optionalText } from '../schemas.js'
import { WorkingDir } from './shared.js'

export const resetTarget = defineTool({
  name: 'reset_target',
  description: 'Find the commit some first-parent steps back, and whether a merge lies between. Changes nothing.',
  effect: 'read',
  input: Type.Object({
    working_dir: WorkingDir,
    steps_back: Type.Integer({ minimum: 0, maximum: 1e9 }),
    from: optionalText('Default HEAD'),
  }),
  output: Type.Object({ target_hash: Type.String(), target_subject: Type.String(), linear: Type.Boolean() }),
  async run({ steps_back, from = 'HEAD' }, { repo }) {
    const query = { revisions: [await resolveCommit(repo, from, 'from')], firstParent: true, maxCount: steps_back + 1 }
    let target: Commit | undefined
    let reached = 0
    let linear = true
    for await (const commits of logOf(repo, query).batches()) {
      target = commits.at(-1) ?? target
      reached += commits.length
      linear &&= commits.every(({ parents }) => !parents.includes(' '))
    }
    if (target && reached > steps_back) return { target_hash: target.id, target_subject: target.subject, linear }
    throw new GatewayError(
      'not_found',
      `history too shallow: requested ${steps_back} steps, only ${reached} commits reachable`,
    )
  },
})
