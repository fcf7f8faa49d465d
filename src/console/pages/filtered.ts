import type { FastifyReply } from 'fastify'
import { GatewayError } from '../../errors.js'
import type { Desk } from '../../oversight/desk.js'
import { fieldOf } from '../forms.js'

type Filter = Record<'principal' | 'repository' | 'since' | 'until', string | undefined>

/** What a page with the filter form shows. A mistyped filter is named beside the form, where it can be mended. */
export async function filtered<View>(reply: FastifyReply, desk: Desk, ask: (filter: Filter) => Promise<View>) {
  const { request } = reply
  const field = (name: string): string | undefined => fieldOf(request, name)?.trim() || undefined
  const filter = {
    principal: field('principal'),
    repository: field('repository'),
    since: field('since'),
    until: field('until'),
  }
  const view = await ask(filter).catch((error) => {
    if (!(error instanceof GatewayError) || !['invalid_value', 'not_found'].includes(error.code)) throw error
    reply.code(400)
    return { problem: error.message }
  })
  const isFiltered = Object.values(filter).some(Boolean)
  return { ...view, filter, isFiltered, repositories: desk.repositoryNames(request.principal) }
}
