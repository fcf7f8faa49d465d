import { randomUUID } from 'node:crypto'
import { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { Eta } from 'eta'
import type { FastifyReply } from 'fastify'
import { byteSize, relativeTime, visible } from '../output/human.js'
import { describeWindow, localTime } from '../output/local-time.js'
import { count } from '../output/text.js'
import { formKey, pageOf } from './forms.js'
import { ownPage, to, toWrite, withQuery } from './links.js'

/** The build copies the templates and assets to dist/console. */
export const FILES = join(dirname(createRequire(import.meta.url).resolve('#package')), 'dist/console')

const { escapeFunction: escapeMarkup } = new Eta().config

const eta = new Eta({
  views: join(FILES, 'templates'),
  cache: true,
  // Characters that reorder or hide text would let a name or a patch read as something that it is not.
  escapeFunction: (value) => escapeMarkup(visible(String(value ?? ''))),
})

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1)

const HELPERS = {
  to,
  toWrite,
  ownPage,
  byteSize,
  relativeTime,
  localTime,
  describeWindow,
  count,
  capital,
  number: (value: number): string => value.toLocaleString('en-US'),
  toolName: (tool: string): string => tool.replace(/^(oversight|task):/, ''),
}

export interface Page {
  title: string
  /** Which entry of the navigation it belongs to. */
  section?: 'approvals' | 'tasks' | 'activity' | 'repositories'
  notes?: string[]
  /** How many pages it has. An address past the last leads to that one. */
  pages?: number
}

/** Templates read the page's data and the helpers from `it`. */
export function render<Data extends Page>(reply: FastifyReply, template: string, page: Data): FastifyReply {
  const { request } = reply
  if (page.pages !== undefined && pageOf(request) > page.pages)
    return reply.redirect(withQuery(request.url, { page: page.pages }), 303)
  const here = request.method === 'GET' ? withQuery(ownPage(request.url), { resume: false }) : undefined
  const visitor = {
    visitor: request.principal?.name,
    interrupted: request.interrupted,
    formFields: { form_key: formKey(request), form_id: randomUUID(), here },
  }
  return reply.type('text/html; charset=utf-8').send(eta.render(template, { ...HELPERS, ...visitor, ...page }))
}
